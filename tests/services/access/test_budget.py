from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.services.access.budget import Limits
from app.store.budgets import Budget
from tests.client import problem
from tests.photos import face, palm

START = datetime(2030, 1, 1, tzinfo=UTC)


def levels_of_failures(limits, times):
    budget, levels = Budget(), []
    for seconds in times:
        now = START + timedelta(seconds=seconds)
        levels.append(limits.level(budget, now))
        budget = limits.after_failure(budget, levels[-1], now)
    return levels


@given(
    st.lists(st.sampled_from([0, 0.01, 0.3, 3, 60, 900]), min_size=1, max_size=300),
    st.sampled_from([1e-6, 1e-3, 0.1]),
    st.sampled_from([1e-4, 0.01, 1]),
)
def test_no_hours_failures_add_up_to_more_than_the_doors_risk(pauses, max_level, risk_per_hour):
    times = list(accumulate(pauses))
    levels = levels_of_failures(Limits(max_level, risk_per_hour / 2), times)
    assert all(0 < level <= max_level for level in levels)
    for first, start in enumerate(times):
        within = zip(times[first:], levels[first:], strict=True)
        assert sum(level for at, level in within if at <= start + 3600) <= risk_per_hour * 1.000001


def test_three_failures_a_second_settle_at_a_level_that_a_good_palm_passes():
    levels = levels_of_failures(Limits(1e-3, 0.005), [n / 3 for n in range(3 * 3600)])
    assert min(levels) == pytest.approx(0.005 / (3 * 3600))
    assert 0.0099 < sum(levels) <= 0.01


def test_failures_on_two_replicas_share_one_budget_and_a_member_still_passes(start):
    with start() as one, start() as other:
        one.enrol("e1", palm=[palm(1)], cropped=True)
        door_id, door = one.door(everyone=True)
        doors = [door, other.holding(door.key)]
        with ThreadPoolExecutor(8) as pool:
            reasons = list(pool.map(lambda n: doors[n % 2].access(palm=[palm(n)]), range(2, 26)))
        assert reasons == ["no_match"] * 24
        levels = [event["data"]["risk_level"] for event in one.events(type="access.denied")]
        assert max(levels) == 1e-3 > 100 * min(levels)
        assert sum(levels) < 0.0051
        assert door.access(palm=[palm(1, 1)]) == "allowed"

        (event,) = one.events(type="risk.tightened")
        assert (event["outcome"], event["door_id"]) == ("door", door_id)
        assert one.ok("GET", f"doors/{door_id}")["tightened"]
        assert (
            f'lintel_door_tightened{{door_id="{door_id}"}} 1.0' in other.http.get("/metrics").text
        )
        one.sql("UPDATE doors SET budget_spent_at = budget_spent_at - interval '1 hour'")
        shown = one.ok("GET", f"doors/{door_id}")
        assert (shown["tightened"], shown["risk_level"]) == (False, 1e-3)


def test_a_match_is_judged_at_the_level_that_the_budget_allows_now(client):
    client.enrol("e1", periocular=[face(0)])
    risk = client.identify(periocular=[face(0, 1)])["candidates"][0]["risk"]
    door = client.door(everyone=True, cropped=False)[1]
    for share_of_risk, reason in ((0.5, "no_match"), (2, "allowed")):
        client.sql("DELETE FROM marks")
        client.sql(  # a time in the future stops the refill
            f"UPDATE doors SET budget_left = {share_of_risk * risk / 0.00125},"
            " budget_spent_at = now() + interval '1 hour'"
        )
        assert door.access(periocular=[face(0, 1)]) == reason
        assert (client.events()[0]["person_id"] is None) == (reason == "no_match")


@pytest.mark.parametrize("badge", ["b1", "nobody's"])
def test_failures_with_a_badge_tighten_that_claim_and_lock_nobody_out(client, badge):
    ann = client.enrol("e1", ["b1"], palm=[palm(1)], cropped=True)
    client.enrol("e2", ["b2"], palm=[palm(2)], cropped=True)
    last_seq = client.events()[0]["seq"]
    doors = [client.door("badge_and_biometric", everyone=True)[1] for _ in range(2)]
    for shot in range(14):
        assert doors[shot % 2].access("/v1/verify", palm=[palm(3, shot)], badge=badge) == "no_match"
    assert client.events()[0]["data"]["risk_level"] < 3e-5
    (event,) = (event for event in client.events(type="risk.tightened") if event["seq"] > last_seq)
    assert (event["outcome"], event["person_id"]) == ("claim", ann if badge == "b1" else None)
    assert doors[0].access("/v1/verify", palm=[palm(1, 1)], badge="b1") == "allowed"
    assert doors[0].access("/v1/verify", palm=[palm(2, 1)], badge="b2") == "allowed"
    assert client.events()[0]["data"]["risk_level"] == 1e-4


def test_a_door_that_sends_too_fast_must_wait_and_other_doors_need_not(client):
    slow, other = (client.door(max_photos_per_s=rate)[1] for rate in (1, 60))
    assert slow.access(palm=[palm(1, shot) for shot in range(10)]) == "no_match"
    slow.send("/v1/identify", palm=[b"no photo"] * 10)  # in case the first call took seconds
    refused = slow.send("/v1/identify", palm=[palm(2)])
    assert problem(refused) == (429, "too_many_attempts")
    assert 0 < int(refused.headers["retry-after"]) <= 15
    assert other.access(palm=[palm(2)]) == "no_match"


def test_replays_use_none_of_the_budget(client):
    client.enrol("e1", palm=[palm(1)], cropped=True)
    door_id, door = client.door(everyone=True)
    assert {door.access(palm=[palm(1)]) for _ in range(6)} == {"replayed_photo"}
    assert client.ok("GET", f"doors/{door_id}")["risk_level"] == 1e-3
