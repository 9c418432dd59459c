"""Pictures and recordings of a member at a door with liveness, and slips of real people."""

from itertools import count, cycle

import cv2
import numpy as np
import pytest

from tests.client import eventually, relay
from tests.photos import face, hand
from tests.visitors import SIGNS, TURNS, Hand, Head, attempt, nobody, send_frame, still, turned

pytestmark = pytest.mark.usefixtures("clock")
MOVEMENTS = {*SIGNS, *TURNS}
VISITORS = pytest.mark.parametrize(
    "visitor", [lambda: Hand(1), lambda: Head(0)], ids=["palm", "eyes"]
)


@pytest.fixture
def member(client):
    return client.enrol("e1", palm=[hand(1)], periocular=[face(0)])


@pytest.fixture
def door(client, member):
    return client.door(everyone=True, cropped=False, liveness="challenge")[1]


def failure(client, answer):
    """The cause in the log. The door itself learns nothing about who it was."""
    shown = answer["access"], answer["access_reason"], answer["liveness"]
    assert shown == ("denied", "liveness_failed", "failed")
    assert (answer["decision"], answer["person"]) == ("no_match", None)
    return client.events(type="access.denied")[0]["data"]["liveness_cause"]


def disturbed(camera, change, frames):
    """`change` applies to these frames, counted from the first that follows a movement's prompt."""
    counter = count()

    def changed(prompt):
        frame = camera(prompt)
        return change(frame) if prompt in MOVEMENTS and next(counter) in frames else frame

    return changed


@pytest.mark.parametrize("picture", [hand(1), face(0)], ids=["palm", "eyes"])
def test_a_still_picture_fails_and_a_webhook_tells_whose_it_is(client, member, door, picture):
    with relay() as (url, received):
        client.ok("POST", "webhooks", url=url, types=["liveness.failed"])
        assert failure(client, attempt(door, still(picture))) == "no_movement"
        assert member.encode() in eventually(lambda: received)[0]
    assert client.ok("GET", "doors")["items"][0]["risk_level"] == 1e-3


def test_a_strangers_failed_check_raises_no_alarm(client, door):
    alarms = client.events(type="liveness.failed")
    assert failure(client, attempt(door, still(hand(2)))) == "no_movement"
    assert client.events(type="liveness.failed") == alarms


@pytest.mark.parametrize("swapped", [Hand(1, step=1), Head(0, step=90)], ids=["palm", "eyes"])
def test_swapping_between_the_members_pictures_fails(client, door, swapped):
    assert failure(client, attempt(door, swapped)) in ("too_abrupt", "no_movement", "jump")


@pytest.mark.parametrize("mover", [Hand(2), Head(1)], ids=["palm", "eyes"])
def test_a_members_picture_with_somebody_elses_movements_fails(client, member, door, mover):
    picture = still(hand(1) if isinstance(mover, Hand) else turned(0, 0, 0))
    answer = attempt(door, lambda prompt: (mover if prompt in MOVEMENTS else picture)(prompt))
    assert failure(client, answer) in ("jump", "gap", "too_abrupt", "no_movement")
    assert len(client.events(person_id=member, type="liveness.failed")) == 1


def test_hiding_a_pictures_fingers_is_no_fist(client, door):
    shown = {"fist": 640, "one_finger": 352, "two_fingers": 303}  # it hides what is left of this

    def behind_a_card(prompt):
        picture = hand(1).copy()
        picture[:275, : shown.get(prompt, 0)] = (40, 48, 60)
        return still(picture)(prompt)

    assert failure(client, attempt(door, behind_a_card)) in ("no_movement", "gap")


@VISITORS
def test_another_clear_pose_ends_the_attempt(client, door, visitor):
    poses, camera = [*SIGNS, "fist", *TURNS, "turn_left"], visitor()

    def contrary(prompt):
        return camera(poses[poses.index(prompt) + 1] if prompt in poses else prompt)

    assert failure(client, attempt(door, contrary)) == "wrong_movement"


@VISITORS
def test_a_gap_or_a_jump_ends_the_attempt(client, door, visitor, clock):
    assert failure(client, attempt(door, disturbed(visitor(), nobody, range(3)))) == "gap"
    late = disturbed(visitor(), lambda frame: clock.wait(1.5) or frame, [1])
    assert failure(client, attempt(door, late)) == "gap"
    moved = disturbed(visitor(), lambda frame: np.roll(frame, 200, 1), range(99))
    assert failure(client, attempt(door, moved)) in ("jump", "gap")


@VISITORS
def test_a_second_hand_or_face_ends_the_attempt(client, door, visitor):
    camera, other = visitor(), visitor()

    def two(prompt):
        beside = other(None) if prompt in MOVEMENTS else nobody()
        return np.hstack([camera(prompt)[:, 80:560], beside[:, 80:560]])

    assert failure(client, attempt(door, two)) == "second_subject"


@VISITORS
@pytest.mark.parametrize("change", [lambda f: cv2.blur(f, (25, 25)), nobody, lambda f: b"cut off"])
def test_one_bad_frame_does_not_cost_the_attempt(door, visitor, change):
    camera = visitor()
    camera.step /= 2  # an ordinary pace, at which one frame is not half of a movement
    assert attempt(door, disturbed(camera, change, [1]))["access"] == "granted"


def test_a_blink_before_and_after_the_movements_does_not_cost_the_attempt(door):
    head, blinks = Head(0), cycle([False, True, False, False, False])

    def blinking(prompt):
        is_blink = next(blinks) and not head.angles.any() and prompt not in MOVEMENTS
        frame = turned(0, 0, 0).copy()
        for x in (279, 366):
            cv2.ellipse(frame, (x, 268), (20, 9), 0, 0, 360, (205, 165, 140), -1)
        return still(frame)(prompt) if is_blink else head(prompt)

    assert attempt(door, blinking)["access"] == "granted"


def test_failures_make_that_members_challenge_longer_until_they_pass(client, door):
    client.enrol("e2", palm=[hand(2)])

    def movements(person):
        answer = attempt(door, Hand(person))
        assert answer["access"] == "granted"
        return sum(prompt in SIGNS for prompt in answer["prompts"])

    for _ in range(3):
        failure(client, attempt(door, disturbed(Hand(1), nobody, range(3))))
    assert [movements(2), movements(1), movements(1)] == [3, 7, 3]


@pytest.mark.parametrize("palm_stays", [True, False])
def test_showing_a_palm_does_not_hide_a_failed_picture_of_a_face(
    client, member, door, clock, palm_stays
):
    url = attempt(door, still(turned(0, 0, 0)), frames=4)["url"]
    stranger, answer = Hand(2), send_frame(door, url, hand(2, 1)).json()
    clock.wait(0 if palm_stays else 14)
    while answer["state"] == "open":
        answer = send_frame(door, url, stranger(answer["prompt"])).json()
    assert answer["access"] == "denied"
    (event,) = client.events(person_id=member, type="liveness.failed")
    assert event["outcome"] == "abandoned"
