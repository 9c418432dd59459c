import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.client import connected, eventually
from tests.console.doorway import pair
from tests.photos import encode, face, hand, palm

NAME = "<b>O'Neil [1]/%20 Ω"


def frames(subject, person, first):
    return [subject(person, shot) for shot in range(first, first + 23)]


def sign_in(page, key):
    page.goto("/")
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()


def click(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def test_from_the_first_link_to_a_door_and_an_erasure(page, running, film, accessible):
    verdict, dialog = page.locator(".words"), page.get_by_role("dialog")
    film(frames(face, 0, 0))
    page.goto(running.told("Sign in"))
    click(page, "Enrol the first person", "link")
    page.get_by_label("Name").fill(NAME)
    page.get_by_label(re.compile("^ID")).fill(NAME)
    page.get_by_label("They have agreed").check()
    click(page, "Continue")
    page.get_by_label("Eyes", exact=True).check()
    click(page, "Start the camera")
    expect(page.get_by_text(f"the test recognised {NAME}.")).to_be_visible()
    accessible(page)

    click(page, "Doors", "link")
    click(page, "Add a door")
    dialog.get_by_label("Name").fill(NAME)
    dialog.get_by_label("Admit everybody").check()
    dialog.get_by_label("Liveness check").select_option("off")  # the film follows no prompts
    accessible(page)
    click(dialog, "Save")
    click(dialog, "Done")
    expect(page.get_by_text(f"The liveness check is off at {NAME}.")).to_be_visible()
    click(page, "Pair a tablet")
    code = dialog.locator("code").inner_text()
    accessible(page)

    film(frames(face, 0, 100))
    pair(page, code, "Eyes")
    expect(verdict).to_have_text(f"Welcome{NAME}")
    accessible(page)
    film(frames(face, 1, 0))
    page.reload()
    expect(verdict).to_have_text("Access deniedNot recognised")

    page.goto("/#/events")
    click(page.get_by_role("row", name="Access granted").first, NAME, "link")
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    expect(page.get_by_role("img", name="Eyes sample")).to_have_count(3)
    click(page, "Erase")
    click(dialog, "Erase")
    expect(page.get_by_text("Nobody is here yet.")).to_be_visible()
    film(frames(face, 0, 200))
    page.goto("/door")
    expect(verdict).to_contain_text("Access denied")


@pytest.fixture(scope="module")
def furnished(running):
    admin = connected(running)
    door_id, _ = admin.door("badge_and_biometric", cropped=False, name=NAME)
    group = admin.ok("POST", "groups", name=NAME, doors=[door_id])["id"]
    person = admin.enrol(f"{NAME} 2", ["b1"], palm=[hand(1)])
    admin.ok("PATCH", f"people/{person}", groups=[group])
    admin.identify(palm=[hand(2)])
    return person


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1280, "light")])
def test_every_page_is_accessible_and_keeps_names_as_text(
    page, running, furnished, accessible, width, scheme
):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    sign_in(page, running.key)
    titles = {"people": "People", f"person/{furnished}": f"{NAME} 2", "enrol": "Enrol somebody"}
    titles |= {
        title.lower(): title
        for title in ("Overview", "Doors", "Events", "Import", "Keys", "Settings")
    }
    for path, title in titles.items():
        page.goto(f"/#/{path}")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        assert ("O'Neil" in page.content()) == (NAME in page.locator("body").text_content())
        accessible(page)


def test_try_it_draws_the_region_and_explains_the_score(page, running, furnished, accessible):
    sign_in(page, running.key)
    click(page, "Try it", "link")
    for photo, words in (
        (face(0), "No hand was found"),
        (hand(3), "Not recognised"),
        (hand(1, 50), "This is"),
    ):
        file = {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": encode(photo)}
        page.get_by_label("Or choose a photo").set_input_files(file)
        expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_role("img", name="the region that was used")).to_be_visible()
    expect(page.get_by_text("A match needs 1 in 1,000 or less.")).to_be_visible()
    accessible(page)
    assert "422" in page.errors.pop()  # the browser's own line about the refused photo


def test_an_enroller_sees_only_their_pages_and_imports_a_folder(page, running, tmp_path):
    for name, photo in (("p1", encode(hand(11))), ("p2", b"no photo")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "palm.jpg").write_bytes(photo)
    sign_in(page, connected(running).role("enroller").key)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["People", "Try it", "Import", "API"]
    )
    click(page, "Import", "link")
    page.get_by_label("Folder of photos").set_input_files(tmp_path)
    page.get_by_label("How did they agree?").fill("written")
    click(page, "Import")
    expect(page.get_by_text("1 person added, 0 there already, 1 refused.")).to_be_visible()
    expect(page.get_by_role("row", name="p2/palm.jpg")).to_contain_text("not a complete JPEG")
    click(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_api_viewer_needs_no_other_host(page, running):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/docs")
    expect(page.get_by_text("/v1/identify")).to_be_visible()
    assert all(url.startswith((running.url, "data:")) for url in asked)


def test_a_session_needs_its_csrf_token_and_ends_with_its_key(running):
    admin = connected(running)
    key = admin.ok("POST", "keys", name="R", role="enroller")
    with httpx.Client(base_url=running.url, trust_env=False) as browser:
        assert "default-src 'none'" in browser.get("/").headers["content-security-policy"]
        assert (
            browser.post("/console/session", json={"key": admin.door()[1].key}).status_code == 403
        )
        answer = browser.post("/console/session", json={"key": key["key"]})
        assert {"HttpOnly", "SameSite=strict"} <= set(answer.headers["set-cookie"].split("; "))
        body = {"external_id": "x", "name": "x", "consent": {"method": "written"}}
        tokens = ("", "wrong", answer.json()["csrf_token"])
        tries = [browser.post("/v1/people", json=body, headers={"x-csrf-token": t}) for t in tokens]
        assert [answer.status_code for answer in tries] == [403, 403, 201]
        admin.ok("DELETE", f"keys/{key['id']}")
        assert browser.get("/v1/people").status_code == 401
        link = {"link": running.told("Sign in").partition("=")[2]}
        assert [browser.post("/console/session", json=link).status_code for _ in "12"][1] == 401


def test_a_stale_page_does_not_bring_back_a_revoked_badge(page, running):
    admin = connected(running)
    path = f"people/{admin.add('stale', badges=['lost']).json()['id']}"
    sign_in(page, running.key)
    page.goto(f"/#/{path.replace('people', 'person')}")
    page.get_by_label("Badges").fill("lost, new")
    admin.ok("PATCH", path, badges=[])
    click(page, "Save")
    expect(page.get_by_text("This was changed after you loaded it.")).to_be_visible()
    assert admin.ok("GET", path)["badges"] == []
    assert "412" in page.errors.pop()
    page.reload()
    page.get_by_label("Badges").fill("new")
    click(page, "Save")
    eventually(lambda: admin.ok("GET", path)["badges"] == ["new"])


def test_an_import_asks_what_an_unknown_date_means(page, running, accessible):
    admin = connected(running)
    person = admin.add("leaver").json()["id"]
    sheet = b"id,name,Gone,Born\nleaver,leaver,2020-01-01T12:00Z,1980-01-01"
    sign_in(page, running.key)
    click(page, "Import", "link")
    file = {"name": "staff.csv", "mimeType": "text/csv", "buffer": sheet}
    page.locator("[name=table]").set_input_files(file)
    page.get_by_label("How did they agree?").fill("written")
    click(page, "Import")
    page.get_by_label("“Gone”").select_option("valid_until")
    page.get_by_label("“Born”").select_option("ignore")
    accessible(page)
    click(page, "Import")
    expect(page.get_by_text("Access was ended or shortened for 1.")).to_be_visible()
    assert admin.ok("GET", f"people/{person}")["valid_until"].startswith("2020-01-01")
    assert "422" in page.errors.pop()


def test_a_new_door_checks_liveness_and_the_overview_warns_once_it_does_not(page, running):
    admin, dialog = connected(running), page.get_by_role("dialog")
    sign_in(page, running.key)
    click(page, "Doors", "link")
    click(page, "Add a door")
    dialog.get_by_label("Name").fill("Loading bay")
    click(dialog, "Save")
    click(dialog, "Done")

    def settings():
        (door,) = (d for d in admin.ok("GET", "doors")["items"] if d["name"] == "Loading bay")
        return door["liveness"], door["risk_per_hour"]

    assert settings() == ("challenge", 0.01)
    click(page.get_by_role("row", name="Loading bay"), "Change")
    dialog.get_by_label("Liveness check").select_option("off")
    dialog.get_by_label("in an hour").select_option(label="1 in 1,000")
    click(dialog, "Save")
    expect(page.get_by_role("row", name="Loading bay")).to_contain_text("Liveness off")
    assert settings() == ("off", 0.001)
    click(page, "Overview", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    expect(page.get_by_text("The liveness check is off at")).to_contain_text("Loading bay")


def test_a_tightened_door_shows_on_the_overview_the_list_and_the_log(page, running, furnished):
    _, door = connected(running).door(name="Besieged", risk=0.01)
    for stranger in range(6):
        assert door.access(palm=[palm(60 + stranger)]) == "no_match"
    sign_in(page, running.key)
    expect(page.get_by_text("Recent failures have made Besieged stricter.")).to_be_visible()
    click(page, "Doors", "link")
    expect(page.get_by_role("row", name="Besieged")).to_contain_text("Tightened")
    click(page, "Events", "link")
    page.get_by_role("combobox", name="Event").select_option(label="Made stricter after failures")
    expect(page.get_by_role("row", name="Besieged")).to_have_count(1)
    expect(page.get_by_role("row", name="Besieged")).to_contain_text("The whole door")


def test_only_an_admin_is_offered_to_excuse_somebody(page, running):
    admin = connected(running)
    person = admin.add("excused").json()["id"]
    sign_in(page, running.key)
    page.goto(f"/#/person/{person}")
    click(page, "Excuse")
    click(page.get_by_role("dialog"), "Excuse")
    expect(page.get_by_text("They have no badge, so the excuse has no effect.")).to_be_visible()
    assert admin.ok("GET", f"people/{person}")["liveness_excused"]
    click(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    sign_in(page, admin.role("enroller").key)
    page.goto(f"/#/person/{person}")
    expect(page.get_by_text("Excused from the movements.")).to_be_visible()
    expect(page.get_by_role("button", name="excuse")).to_have_count(0)
