import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from app.services.access import pairing
from tests.client import problem


def new_code(client, door_id):
    return client.ok("POST", f"doors/{door_id}/pairing-code")["code"]


def exchange(client, code):
    return client.http.post("/v1/pairings", json={"code": code}, headers={"Authorization": ""})


def test_a_code_gives_one_more_key_of_its_own_door_once(client):
    client.door(name="Back")
    door_id, first_reader = client.door("badge_and_biometric", name="Front")
    created = client.ok("POST", f"doors/{door_id}/pairing-code")
    lifetime = datetime.fromisoformat(created["expires_at"]) - datetime.now(UTC)
    assert timedelta(minutes=9) < lifetime <= timedelta(minutes=10)
    assert re.fullmatch(r"\w{4}-\w{4}-\w{4}", created["code"])

    paired = exchange(client, created["code"]).json()
    settings = {"mode": "badge_and_biometric", "liveness": "off", "cropped": True}
    assert paired["door"] == {"id": door_id, "name": "Front", "mirrored": False, **settings}
    for reader in (client.holding(paired["key"]), first_reader):
        assert reader.ok("GET", "door") == paired["door"]
    assert problem(exchange(client, created["code"])) == (401, "invalid_pairing_code")
    types = [event["type"] for event in client.events(door_id=door_id)]
    assert types[:3] == ["door.paired", "key.created", "door.pairing_code_created"]


def test_of_several_readers_that_send_a_code_at_once_only_one_is_paired(client):
    code = new_code(client, client.door()[0])
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda _: exchange(client, code).status_code, range(6))
    assert sorted(statuses) == [201] + 5 * [401]


@pytest.mark.parametrize("typed", ["01258vac0011", " OlZS bUaC\N{EN DASH}ooIi "])
def test_case_spaces_and_look_alike_characters_are_forgiven(client, monkeypatch, typed):
    groups = iter(["0125", "8VAC", "0011"])
    monkeypatch.setattr(pairing, "_random_group", lambda: next(groups))
    assert new_code(client, client.door()[0]) == "0125-8VAC-0011"
    assert exchange(client, typed).status_code == 201


def test_wrong_codes_leave_no_event_and_do_not_lock_out_the_right_one(client):
    code = new_code(client, client.door()[0])
    last_event = client.events()[0]
    for wrong in ["-", code[:-1], code + "0", *(f"{number:012}" for number in range(50))]:
        assert problem(exchange(client, wrong)) == (401, "invalid_pairing_code")
    assert client.events()[0] == last_event
    assert exchange(client, code).status_code == 201


def test_a_wrong_code_does_not_wait_for_the_lock_that_doors_need(client):
    with client.site.transaction():
        assert problem(exchange(client, "0000-0000-0000")) == (401, "invalid_pairing_code")


def test_the_code_is_neither_stored_nor_logged(client):
    code = new_code(client, client.door()[0])
    stored = str(client.sql("TABLE pairing_codes") + client.sql("SELECT data FROM events"))
    assert code not in stored
    assert code.replace("-", "") not in stored


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "doors/{door}/pairing-code"),
        ("POST", "doors/{door}/key"),
        ("POST", "keys/{key}/rotate"),
        ("DELETE", "keys/{key}"),
        ("DELETE", "doors/{door}"),
    ],
)
def test_a_new_code_or_a_change_of_the_doors_keys_voids_only_its_code(client, method, path):
    door_id, other_id = client.door()[0], client.door()[0]
    (key_id,) = (
        key["id"] for key in client.ok("GET", "keys")["items"] if key["door_id"] == door_id
    )
    code, other_code = new_code(client, door_id), new_code(client, other_id)
    client.ok(method, path.format(door=door_id, key=key_id))
    assert problem(exchange(client, code)) == (401, "invalid_pairing_code")
    assert exchange(client, other_code).status_code == 201


def test_an_expired_code_is_refused(client):
    code = new_code(client, client.door()[0])
    client.sql("UPDATE pairing_codes SET expires_at = expires_at - interval '10 minutes'")
    assert problem(exchange(client, code)) == (401, "invalid_pairing_code")


def test_an_unknown_door_has_no_code(client):
    assert problem(client.call("POST", f"doors/{uuid4()}/pairing-code")) == (404, "door_not_found")


def test_reading_its_own_door_is_a_readers_heartbeat(client):
    door_id, reader = client.door()
    assert client.ok("GET", f"doors/{door_id}")["last_seen_at"] is None
    reader.ok("GET", "door")
    assert client.ok("GET", f"doors/{door_id}")["last_seen_at"]
