"""The door page as an appliance: pairing, installing, sound, and recovering from faults."""

import re
from io import BytesIO
from urllib.parse import urljoin

import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.command import server
from tests.client import connected
from tests.console.doorway import Doorway, pair

WAKE_LOCKS = """
window.locks = [];
navigator.wakeLock.request = async () => locks[locks.push({ released: false }) - 1];
"""


def new_door(running, mode="badge_and_biometric", **settings):
    admin = connected(running)
    door_id, _ = admin.door(mode, **{"cropped": False, "name": "<i>Gate", **settings})
    return door_id, admin.ok("POST", f"doors/{door_id}/pairing-code")["code"]


def forgive(page, *texts):
    """The browser logs each refused request as an error."""
    page.errors[:] = [error for error in page.errors if not any(text in error for text in texts)]


@pytest.fixture
def doorway(page):
    return Doorway(page)


def test_it_is_paired_by_a_code_until_an_admin_revokes_its_key(page, running, doorway, accessible):
    door_id, code = new_door(running)
    page.goto("/door")
    page.evaluate("localStorage.setItem('lintel-door', '{\"key\": \"from 0.2.1\"}')")
    pair(page, "0000-0000-0000")
    expect(page.get_by_text("That code is wrong, used or expired.")).to_be_visible()
    accessible(page)
    pair(page, code.lower().replace("-", " "))
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>Gate")
    page.reload()
    expect(page.get_by_role("status")).to_have_text("Show your badge")
    accessible(page)
    assert page.evaluate("[document.cookie, localStorage.length]") == ["", 0]
    expect(page.locator("button:visible, a:visible, input:visible")).to_have_count(0)

    admin = connected(running)
    admin.ok("POST", f"doors/{door_id}/key")
    expect(page.get_by_text("This reader's key no longer works.")).to_be_visible()
    assert page.evaluate("tracks.every((track) => track.readyState === 'ended')")
    code = admin.ok("POST", f"doors/{door_id}/pairing-code")["code"]
    page.get_by_label("Pairing code").press_sequentially(code + "\n")
    expect(page.locator(".words")).to_have_text("Show your badge")
    forgive(page, "401")


def test_it_can_be_installed_and_keeps_the_screen_awake(page, running, doorway):
    page.add_init_script(WAKE_LOCKS)
    pair(page, new_door(running)[1])
    expect(page.locator(".words")).to_have_text("Show your badge")
    found = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert (found["errors"], found["manifest"]["startUrl"]) == ([], f"{running.url}/door")
    icons = {icon["src"]: icon["sizes"] for icon in page.request.get(found["url"]).json()["icons"]}
    icons[page.locator("[rel=apple-touch-icon]").evaluate("link => link.href")] = "180x180"
    for source, sizes in icons.items():
        icon = Image.open(BytesIO(page.request.get(urljoin(found["url"], source)).body()))
        assert f"{icon.width}x{icon.height}" == sizes

    becomes_visible = "document.dispatchEvent(new Event('visibilitychange')); locks.length"
    assert page.evaluate(becomes_visible) == 1
    assert page.evaluate(f"locks[0].released = true; {becomes_visible}") == 2


def test_pictures_move_unless_the_device_asks_for_reduced_motion(page, running, doorway):
    pair(page, new_door(running)[1])
    expect(page.locator(".words")).to_have_text("Show your badge")
    assert page.evaluate("document.getAnimations().length") == 0
    page.emulate_media(reduced_motion="no-preference")
    assert page.evaluate("document.getAnimations().length") > 0


def test_it_follows_the_doors_settings_without_a_reload(page, running, doorway):
    door_id, code = new_door(running, "identify")
    pair(page, code, "Eyes")
    for change, words in [
        ({"name": "Gate"}, "Look at the camera"),
        ({"mode": "badge_and_biometric"}, "Show your badge"),
        ({"mode": "both_modalities"}, "Show your palm or face"),
        ({"cropped": True}, "set up for another kind of reader"),
        ({"mode": "identify", "cropped": False}, "Look at the camera"),
    ]:
        connected(running).ok("PATCH", f"doors/{door_id}", **change)
        expect(page.locator(".words")).to_contain_text(words)
    expect(page.get_by_role("heading", level=1)).to_have_text("Gate")
    forgive(page, "403", "404")


def test_it_recovers_from_a_lost_or_blocked_camera(page, running, doorway):
    pair(page, new_door(running, "identify")[1])
    doorway.wait_for_frames(1)
    page.evaluate("window.cameraFault = 'NotReadableError'; tracks.at(-1).stop()")
    expect(page.locator(".words")).to_contain_text("The camera is not working")
    page.evaluate("window.cameraFault = 'NotAllowedError'")
    expect(page.locator(".words")).to_contain_text("Allow the camera")
    page.evaluate("window.cameraFault = null")
    expect(page.locator(".words")).to_have_text("Show your open palm")
    doorway.wait_for_frames(2)


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [(429, "too_many_attempts", "One moment"), (500, "internal_error", "Out of service")],
)
def test_visitors_never_see_the_apis_text(page, running, doorway, status, code, words):
    problem = {"status": status, "code": code, "detail": "The API's own text."}
    headers = {"Retry-After": "2"} if status == 429 else {}
    frames = re.compile("/frames$")
    page.route(frames, lambda route: route.fulfill(status=status, json=problem, headers=headers))
    pair(page, new_door(running, "identify")[1])
    expect(page.locator(".words")).to_contain_text(words)
    assert problem["detail"] not in page.content()
    page.unroute(frames)
    expect(page.locator(".words")).to_have_text("Show your open palm")
    forgive(page, str(status))


def test_it_comes_back_by_itself_even_if_it_is_loaded_while_the_server_is_down(browser, tmp_path):
    with browser.new_context() as context:
        page = context.new_page()
        doorway = Doorway(page)
        with server(tmp_path) as first:
            pair(page, new_door(first, "identify")[1], url=first.url)
            doorway.wait_for_frames(1)
            page.evaluate("navigator.serviceWorker.ready.then(() => {})")
        expect(page.locator(".words")).to_contain_text("Out of service")
        page.reload()
        expect(page.get_by_role("heading")).to_have_text("Out of service")
        with server(tmp_path, port=int(first.url.rpartition(":")[2])):
            expect(page.locator(".words")).to_have_text("Show your open palm")
            doorway.wait_for_frames(2)
