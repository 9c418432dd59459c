"""No role reaches by a detour what it may not do, and no stale request undoes a newer one."""

import pytest

from app.services.operations.retention import apply_retention
from tests.client import problem
from tests.photos import encode, palm

LONG_AGO = "2020-01-01T00:00Z"
FORBIDDEN, STALE = (403, "forbidden"), (412, "precondition_failed")
REUSED = (422, "idempotency_key_reused")


def test_an_enroller_cannot_make_staff_into_a_visitor(client):
    enroller, path = client.role("enroller"), f"people/{client.add('e1').json()['id']}"
    assert problem(enroller.call("PATCH", path, visitor=True, valid_until=LONG_AGO)) == FORBIDDEN
    enroller.ok("PATCH", path, visitor=False, valid_until=LONG_AGO)
    apply_retention(client.site)
    assert client.ok("PATCH", path, visitor=True)["visitor"]


@pytest.mark.parametrize("end", [LONG_AGO, None])
def test_an_enroller_cannot_hasten_a_visitors_erasure(client, end):
    visitor = client.add("v1", visitor=True, valid_until="2099-01-01T00:00Z").json()["id"]
    client.sql("UPDATE people SET created_at = '2019-01-01'")
    client.role("enroller").ok("PATCH", f"people/{visitor}", valid_until=end)
    apply_retention(client.site)
    assert client.sql("SELECT count(*) FROM people") == [(1,)]
    client.sql("UPDATE people SET retained_from = retained_from - interval '31 days'")
    apply_retention(client.site)
    assert client.sql("SELECT count(*) FROM people") == [(0,)]


def test_an_enroller_cannot_get_round_a_suspension(client):
    enroller, path = (
        client.role("enroller"),
        f"people/{client.enrol('e1', palm=[palm(1)], cropped=True)}",
    )
    (sample,) = client.ok("PATCH", path, active=False, visitor=True)["samples"]
    detours = [
        enroller.call("PATCH", path, active=True),
        enroller.call("DELETE", f"{path}/samples/{sample['id']}"),
        enroller.call("DELETE", f"{path}/consent"),
        enroller.call("PATCH", path, external_id="out of the way"),
        enroller.call("PATCH", path, valid_until=LONG_AGO),
    ]
    assert set(map(problem, detours)) == {FORBIDDEN}
    again = enroller.samples(enroller.add("e2").json()["id"], palm=[palm(1, 1)], cropped=True)
    assert problem(again) == (409, "duplicate_biometric")
    client.ok("DELETE", f"{path}/consent")


def create_door(client, name="Front"):
    body = {"name": name, "mode": "identify", "cropped": True, "liveness": "off"}
    return client.http.post("/v1/doors", json=body, headers={"Idempotency-Key": "door"})


@pytest.mark.parametrize("since", ["used", "old", "other", "deleted"])
def test_only_a_prompt_retry_gives_a_door_a_new_key(client, since):
    lost, made = create_door(client).json(), create_door(client).json()
    door = client.holding(made["key"])
    assert lost["id"] == made["id"]
    assert client.holding(lost["key"]).send("/v1/identify").status_code == 401
    if since == "used":
        door.access(palm=[palm(1)])
    if since == "old":
        client.sql("UPDATE doors SET created_at = now() - interval '6 minutes'")
    if since == "deleted":
        client.ok("DELETE", f"doors/{made['id']}")
    assert problem(create_door(client, "Back" if since == "other" else "Front")) == REUSED
    assert since == "deleted" or door.access(palm=[palm(2)]) == "no_match"


def test_an_old_idempotency_key_neither_undoes_an_erasure_nor_drops_a_photo(client):
    key = {"Idempotency-Key": "k"}
    body = {"external_id": "e1", "name": "N", "consent": {"method": "written"}}
    path = f"people/{client.http.post('/v1/people', json=body, headers=key).json()['id']}"

    def add(shot):
        form = {"files": {"palm": encode(palm(1, shot))}, "data": {"cropped": True}}
        return client.http.post(f"/v1/{path}/samples", headers=key, **form)

    first, second = (add(shot).json()["samples"][0]["id"] for shot in (0, 1))
    assert first != second
    client.ok("DELETE", f"{path}/samples/{first}")
    assert problem(add(0)) == REUSED
    client.ok("DELETE", path)
    assert problem(client.http.post("/v1/people", json=body, headers=key)) == REUSED


def changed(client, path, etag, **body):
    return client.http.patch(f"/v1/{path}", json=body, headers={"If-Match": etag})


def test_a_stale_copy_of_a_person_brings_back_no_badge(client):
    groups = [client.ok("POST", "groups", name=name)["id"] for name in "BA"]
    made = client.add("e1", badges=["lost"], groups=groups, valid_until="2099-01-01T00:00+02:00")
    path, stale = f"people/{made.json()['id']}", made.headers["etag"]
    assert client.call("GET", path).headers["etag"] == stale == made.json()["etag"]
    fresh = changed(client, path, stale, badges=[]).headers["etag"]
    assert problem(changed(client, path, stale, badges=["lost", "new"])) == STALE
    for url in (f"/v1/{path}", f"/v1/{path}/consent"):
        consent = {"method": "PUT", "json": {"method": "written"}} if "consent" in url else {}
        request = {"method": "DELETE", "url": url, "headers": {"If-Match": stale}} | consent
        assert problem(client.http.request(**request)) == STALE
    assert client.ok("GET", path)["badges"] == []
    for header in (fresh, f"W/{fresh}", f'"other", {fresh}', "*"):
        assert changed(client, path, header, name="e1").status_code == 200


def test_a_stale_copy_of_a_door_or_group_opens_nothing_again(client):
    door_id, reader = client.door(everyone=True)
    door = client.ok("GET", f"doors/{door_id}")
    group = client.ok("POST", "groups", name="Staff", doors=[door_id])
    reader.access(palm=[palm(1)])  # traffic is no change
    for kind, copy, narrow, wide in (
        ("doors", door, {"everyone": False}, {"everyone": True}),
        ("groups", group, {"doors": []}, {"doors": [door_id]}),
    ):
        assert changed(client, f"{kind}/{copy['id']}", copy["etag"], **narrow).status_code == 200
        assert problem(changed(client, f"{kind}/{copy['id']}", copy["etag"], **wide)) == STALE
