"""The door page's cookie, without a browser."""

import httpx
import pytest

from tests.client import connected, problem


@pytest.fixture
def admin(running):
    return connected(running)


@pytest.fixture
def tablet(running):
    with httpx.Client(base_url=running.url, trust_env=False) as http:
        yield http


def pair(tablet, admin, modality=None, **headers):
    door_id, _ = admin.door(cropped=False)
    code = admin.ok("POST", f"doors/{door_id}/pairing-code")["code"]
    body = {"code": code, "modality": modality}
    return door_id, tablet.post("/door/pairing", json=body, headers=headers)


def as_door(response):
    return {"x-door-csrf-token": response.json()["csrf_token"]}


def attributes(response):
    return [set(cookie.split("; ")[1:]) for cookie in response.headers.get_list("set-cookie")]


def test_the_key_is_only_in_a_long_lived_cookie_that_each_renewal_sets_again(tablet, admin):
    assert tablet.post("/door/session").json()["state"] == "unpaired"
    for response in (pair(tablet, admin, "periocular")[1], tablet.post("/door/session")):
        assert tablet.cookies["lintel_door"] not in response.text
        assert (response.json()["state"], response.json()["modality"]) == ("paired", "periocular")
        expected = {"HttpOnly", "SameSite=strict", "Path=/", f"Max-Age={400 * 86400}"}
        assert attributes(response) == [expected, expected]


@pytest.mark.parametrize(
    "header", [{"origin": "https://door.test"}, {"x-forwarded-proto": "https"}]
)
def test_the_cookie_is_secure_behind_a_tls_proxy(tablet, admin, header):
    assert all("Secure" in cookie for cookie in attributes(pair(tablet, admin, **header)[1]))


def test_the_cookie_works_only_with_its_csrf_token(tablet, admin):
    door_id, paired = pair(tablet, admin)
    assert tablet.get("/v1/door", headers=as_door(paired)).json()["id"] == door_id
    for method, path in (("GET", "/v1/door"), ("POST", "/v1/attempts")):
        assert problem(tablet.request(method, path)) == (401, "missing_key")
        wrong = {"x-door-csrf-token": "wrong"}
        assert problem(tablet.request(method, path, headers=wrong)) == (403, "bad_csrf_token")


def test_one_browser_holds_both_cookies_and_neither_acts_as_the_other(tablet, admin, running):
    door = as_door(pair(tablet, admin)[1])
    assert tablet.get("/console/session").json() is None
    console_token = tablet.post("/console/session", json={"key": running.key}).json()["csrf_token"]

    assert tablet.get("/v1/people").status_code == 200
    assert problem(tablet.get("/v1/people", headers=door)) == (403, "forbidden")
    assert problem(tablet.get("/v1/door")) == (403, "forbidden")
    swapped = {"x-csrf-token": door["x-door-csrf-token"]}
    assert problem(tablet.post("/v1/keys", headers=swapped)) == (403, "bad_csrf_token")
    swapped = {"x-door-csrf-token": console_token}
    assert problem(tablet.get("/v1/door", headers=swapped)) == (403, "bad_csrf_token")
    tablet.delete("/console/session")
    assert tablet.get("/v1/door", headers=door).status_code == 200


def test_only_a_doors_valid_key_counts_as_a_pairing(tablet, admin, running):
    door_id, paired = pair(tablet, admin)
    admin.ok("POST", f"doors/{door_id}/key")
    assert problem(tablet.get("/v1/door", headers=as_door(paired))) == (401, "invalid_key")
    revoked = {"state": "revoked", "csrf_token": None, "modality": None}
    assert tablet.post("/door/session").json() == revoked
    admin_key_as_cookie = {"cookie": f"lintel_door={running.key}"}
    assert tablet.post("/door/session", headers=admin_key_as_cookie).json() == revoked
