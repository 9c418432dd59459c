from datetime import UTC, datetime, timedelta

from tests.client import problem
from tests.photos import palm


def works(client, key):
    return client.holding(key).call("GET", "people").status_code != 401


def test_a_key_is_prefixed_shown_once_and_ends_by_expiry_or_revocation(client):
    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    one, other = (
        client.ok("POST", "keys", name="R", role="enroller", expires_at=soon) for _ in "12"
    )
    assert one["key"].startswith("lintel_enroller_")
    assert one["key"] not in client.call("GET", "keys").text
    assert [works(client, made["key"]) for made in (one, other)] == [True, True]
    client.ok("DELETE", f"keys/{one['id']}")
    client.sql(f"UPDATE keys SET expires_at = now() WHERE id = '{other['id']}'")
    assert [works(client, made["key"]) for made in (one, other)] == [False, False]


def test_rotation_may_let_the_old_key_overlap(client):
    first = client.ok("POST", "keys", name="R", role="auditor")
    second = client.ok("POST", f"keys/{first['id']}/rotate", overlap_s=60)
    third = client.ok("POST", f"keys/{second['id']}/rotate")
    assert [works(client, issued["key"]) for issued in (first, second, third)] == [
        True,
        False,
        True,
    ]
    assert third["role"] == "auditor"


def test_a_doors_key_ends_with_a_new_one_or_with_the_door(client):
    door_id, door = client.door()
    new = client.ok("POST", f"doors/{door_id}/key")["key"]
    assert [works(client, key) for key in (door.key, new)] == [False, True]
    client.ok("DELETE", f"doors/{door_id}")
    assert not works(client, new)


def test_the_last_admin_key_cannot_be_revoked(start):
    with start() as client:
        (only,) = client.ok("GET", "keys")["items"]
        assert problem(client.call("DELETE", f"keys/{only['id']}")) == (409, "last_admin_key")


def test_only_an_admin_overrides_a_duplicate_or_lifts_a_suspension(client):
    enroller = client.role("enroller")
    person = enroller.enrol("e1", palm=[palm(1)], cropped=True)
    again = enroller.samples(person, palm=[palm(1)], cropped=True, override=True)
    assert problem(again) == (403, "forbidden")
    enroller.ok("PATCH", f"people/{person}", active=False)
    assert problem(enroller.call("PATCH", f"people/{person}", active=True)) == (403, "forbidden")
