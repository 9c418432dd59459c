from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import pytest

from app.biometrics.image import decode
from app.services.access.schemas import Hours
from tests.client import problem
from tests.photos import encode, face, hand, palm

SHOTS = count(100)
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def live(person):
    return {"palm": [palm(person, next(SHOTS))]}


@pytest.fixture
def ann(client):
    return client.enrol("e1", ["b1"], palm=[palm(1)], cropped=True)


def test_a_door_admits_nobody_until_a_group_or_everyone_says_so(client, ann):
    door_id, door = client.door()
    assert door.access(**live(1)) == "no_access"
    group = client.ok("POST", "groups", name="Staff", doors=[door_id])["id"]
    assert door.access(**live(1)) == "no_access"
    client.ok("PATCH", f"people/{ann}", groups=[group])
    assert [door.access(**live(who)) for who in (1, 2)] == ["allowed", "no_match"]
    assert client.door()[1].access(**live(1)) == "no_access"
    client.ok("DELETE", f"groups/{group}")
    assert door.access(**live(1)) == "no_access"
    client.ok("PATCH", f"doors/{door_id}", everyone=True)
    assert door.access(**live(1)) == "allowed"


def test_hours_are_the_sites_local_ones(client, ann):
    (door_id, door), local = client.door(), datetime.now(ZoneInfo("Pacific/Auckland"))
    start, end = (f"{local + timedelta(hours=n):%H:%M}" for n in (-1, 1))
    group = {
        "name": "Now",
        "doors": [door_id],
        "hours": [{"days": DAYS, "start": start, "end": end}],
    }
    client.sql("UPDATE site SET time_zone = NULL")
    assert problem(client.call("POST", "groups", **group)) == (409, "time_zone_not_set")
    client.ok("PATCH", "site", time_zone="Pacific/Auckland")
    client.ok("PATCH", f"people/{ann}", groups=[client.ok("POST", "groups", **group)["id"]])
    assert door.access(**live(1)) == "allowed"
    client.ok("PATCH", "site", time_zone="Europe/London")
    assert door.access(**live(1)) == "outside_hours"


@pytest.mark.parametrize(
    ("start", "end", "moment", "inside"),
    [
        ("08:00", "18:00", "07T08:00", True),  # a Monday
        ("08:00", "18:00", "07T18:00", False),
        ("08:00", "18:00", "08T12:00", False),
        ("22:00", "06:00", "08T05:59", True),
        ("22:00", "06:00", "07T05:59", False),
        ("00:00", "24:00", "07T23:59", True),
    ],
)
def test_hours_may_run_past_midnight(start, end, moment, inside):
    hours = Hours(days=["mon"], start=start, end=end)
    assert hours.include(datetime.fromisoformat(f"2030-01-{moment}")) is inside


def test_validity_and_suspension_hold_even_at_a_door_for_everyone(client, ann):
    door, now = client.door(everyone=True)[1], datetime.now(UTC)
    for change, reason in [
        ({"valid_from": (now + timedelta(1)).isoformat()}, "not_yet_valid"),
        ({"valid_from": None, "valid_until": now.isoformat()}, "expired"),
        ({"valid_until": None}, "allowed"),
        ({"active": False}, "no_match"),
    ]:
        client.ok("PATCH", f"people/{ann}", **change)
        assert door.access(**live(1)) == reason
    assert client.events()[0]["outcome"] == "suspended"


def test_somebody_who_may_not_enter_is_not_taken_for_a_twin_who_may(client, ann):
    door_id, door = client.door()
    twin = client.enrol("twin", palm=[palm(1, 1)], cropped=True, override=True)
    group = client.ok("POST", "groups", name="Staff", doors=[door_id])["id"]
    client.ok("PATCH", f"people/{twin}", groups=[group])
    assert door.access(**live(1)) == "ambiguous"
    (overridden,) = client.events(type="samples.added")[0]["data"]["overridden"]
    assert overridden == {"code": "duplicate_biometric", "other_person_id": ann}


def test_a_doors_key_sees_no_scores_and_cannot_choose_its_settings(client, ann):
    door_id, door = client.door(everyone=True)
    body = door.identify(**live(1), top_k=5, explain=True, cropped=False)
    assert (body["access"], body["candidates"], body.get("regions")) == ("granted", [], None)
    client.ok("PATCH", f"doors/{door_id}", rankings=True)
    assert door.identify(**live(1))["candidates"][0]["person"]["id"] == ann
    client.ok("PATCH", f"doors/{door_id}", cropped=False)
    assert door.access(**live(1), cropped=True) == "no_hand"
    assert client.events()[0]["type"] == "photo.refused"
    assert "access" not in client.identify(**live(1), cropped=True)


def test_a_door_can_call_only_its_own_mode(client, ann):
    plain, by_badge = (
        client.door(m, everyone=True)[1] for m in ("identify", "badge_and_biometric")
    )
    assert plain.access("/v1/verify", **live(1), badge="b1") == "wrong_mode"
    assert by_badge.access(**live(1)) == "wrong_mode"
    assert by_badge.access("/v1/verify", **live(1), external_id="e1") == "wrong_mode"
    assert by_badge.access("/v1/verify", **live(1), badge="b1") == "allowed"
    client.ok("PATCH", f"people/{ann}", badges=[])
    assert by_badge.access("/v1/verify", **live(1), badge="b1") == "no_match"


def test_a_door_for_both_modalities_needs_both_shown_and_both_enrolled(client):
    door = client.door("both_modalities", everyone=True, cropped=False)[1]
    person = client.enrol("e1", palm=[hand(1)])
    assert door.access(palm=[hand(1, 1)]) == "both_needed"
    assert door.access(palm=[hand(1, 2)], periocular=[face(1, 2)]) == "no_match"
    client.samples(person, periocular=[face(0)])
    assert door.access(palm=[hand(1, 3)], periocular=[face(1, 3)]) == "no_match"
    assert door.access(palm=[hand(1, 4)], periocular=[face(0, 4)]) == "allowed"


def test_a_mirrored_camera_needs_its_setting_for_palms_but_not_for_eyes(client):
    client.enrol("e1", palm=[hand(1)], periocular=[face(0)])
    plain, mirrored = (
        client.door(everyone=True, cropped=False, mirrored=m)[1] for m in (False, True)
    )
    assert plain.access(palm=[hand(1, 1)[:, ::-1]]) == "no_match"
    assert mirrored.access(palm=[hand(1, 2)[:, ::-1]]) == "allowed"
    assert plain.access(periocular=[face(0, 1)[:, ::-1]]) == "allowed"


def test_no_door_takes_a_photo_twice_but_an_admin_may(client, ann):
    first, second = (client.door(everyone=True)[1] for _ in range(2))
    photo = encode(palm(1, 1))
    assert first.access(palm=[palm(1)]) == "replayed_photo"
    assert first.access(palm=[photo]) == "allowed"
    assert second.access(palm=[encode(decode(photo), quality=60)]) == "replayed_photo"
    assert second.access(palm=[palm(1, 2), photo]) == "replayed_photo"
    assert client.who(palm=[photo], cropped=True) == "e1"


def test_a_photo_that_once_failed_is_not_taken_later(client, ann):
    door = client.door("badge_and_biometric", everyone=True)[1]
    assert door.access("/v1/verify", palm=[palm(1, 1)], badge="wrong") == "no_match"
    assert door.access("/v1/verify", palm=[palm(1, 1)], badge="b1") == "replayed_photo"


def test_one_photo_sent_many_times_at_once_opens_once(client, ann):
    door = client.door(everyone=True)[1]
    with ThreadPoolExecutor(6) as pool:
        reasons = list(pool.map(lambda _: door.access(palm=[palm(1, 1)]), range(6)))
    assert reasons.count("allowed") == 1


def test_an_admin_sees_each_doors_risk_and_when_it_was_heard(client, ann):
    door_id, door = client.door()
    shown = client.ok("GET", f"doors/{door_id}")
    assert shown["risk_per_hour"] == 0.01
    assert (shown["risk_per_attempt"], shown["risk_level"]) == (1e-3, 1e-3)
    assert (shown["last_seen_at"], shown["risk_extrapolated"]) == (None, False)
    assert door.access() == "no_photo"
    shown = client.ok("PATCH", f"doors/{door_id}", mode="badge_and_biometric")
    assert (shown["risk_per_hour"], shown["risk_per_attempt"]) == (0.01, 1e-4)
    assert shown["last_seen_at"]
    assert shown["risk_extrapolated"]


def test_a_doors_own_risk_level_decides(client):
    client.enrol("e1", periocular=[face(0)])
    risk = client.identify(periocular=[face(0, 1)[::2, ::2]])["candidates"][0]["risk"]
    client.sql("DELETE FROM marks")
    door_id, door = client.door(everyone=True, cropped=False)
    client.sql(f"UPDATE doors SET risk = {risk / 2} WHERE id = '{door_id}'")
    assert door.access(periocular=[face(0, 1)[::2, ::2]]) == "no_match"
