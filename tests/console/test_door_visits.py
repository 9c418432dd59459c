"""People at the door page, in real time: every verdict here is the real server's."""

import re
import time
from itertools import count

import cv2
import pytest
from playwright.sync_api import expect

from tests.client import connected
from tests.console.doorway import Doorway, pair
from tests.photos import face, hand
from tests.visitors import SIGNS, TURNS, Hand, Head, nobody, still

PEOPLE = count(100)  # each test has new members, because failed checks make later ones longer
DECISIONS = ("access.granted", "access.denied", "photo.refused")
SLOWLY = 0.2  # of a finger's way in each picture, so that a busy server still sees it move
TRIES = 3  # these run in real time, and a busy machine can cause a gap between frames
COUNT_TONES = """
window.tones = 0;
const { start } = OscillatorNode.prototype;
OscillatorNode.prototype.start = function (at) { tones += 1; start.call(this, at); };
"""


class Door:
    """A new door, with the page paired to it."""

    def __init__(self, page, admin, mode="identify", shown="Palm", **settings):
        self.page, self.admin, self.words = page, admin, page.locator(".words")
        settings = {"cropped": False, "everyone": True, "liveness": "challenge", **settings}
        self.id, _ = admin.door(mode, **settings)
        pair(page, admin.ok("POST", f"doors/{self.id}/pairing-code")["code"], shown)
        expect(self.words).to_contain_text("Show your" if shown != "Eyes" else "Look")

    def show_badge(self, number):
        self.page.keyboard.type(f"badge-{number}\n")

    def decisions(self):
        events = reversed(self.admin.events(door_id=self.id))
        return [(e["outcome"], e["person_name"]) for e in events if e["type"] in DECISIONS]


@pytest.fixture(scope="module")
def admin(running):
    return connected(running)


@pytest.fixture
def doorway(page):
    return Doorway(page)


@pytest.fixture(scope="module")
def member_with_face(admin):
    admin.enrol("Both", palm=[hand(99)], periocular=[face(0)])
    return 99


def new_member(admin, **changes):
    """Returns their number. It is also their hand, their name and their badge."""
    number = next(PEOPLE)
    person = admin.enrol(str(number), [f"badge-{number}"], palm=[hand(number)])
    admin.ok("PATCH", f"people/{person}", name=str(number), **changes)
    return number


def test_a_video_of_somebody_who_walks_up_lingers_and_leaves_is_one_event(page, admin, film):
    member = new_member(admin)
    # Chromium plays the file as its own camera, at 30 frames a second, and then starts again.
    empty, palms = nobody(), [hand(member, shot) for shot in range(1, 8)]
    approach = [walking(palms[0], size / 30) for size in range(6, 30)]
    film([empty] * 90 + approach + palms * 50 + approach[::-1] + [empty] * 900)
    door = Door(page, admin, liveness="off")
    expect(door.words).to_have_text(f"Welcome{member}")
    expect(door.words).to_have_text("Please step back")
    expect(page.get_by_role("button")).to_have_count(0)
    expect(door.words).to_have_text("Show your open palm")
    page.wait_for_timeout(4000)
    assert door.decisions() == [("allowed", str(member))]


def walking(picture, scale):
    """The picture as it looks from further away."""
    shrink = cv2.getRotationMatrix2D((320, 639), 0, scale)
    return cv2.warpAffine(picture, shrink, (640, 640), borderValue=(40, 48, 60))


def test_an_empty_doorway_gets_few_frames_and_no_event_even_when_attempts_expire(
    page, admin, doorway
):
    door, started = Door(page, admin), time.monotonic()
    doorway.wait_until(lambda: len(doorway.attempts) == 2, seconds=45)
    assert doorway.frames < 25 + 1.1 * (time.monotonic() - started)
    assert (door.decisions(), doorway.views) == ([], ["wait", "show_palm"])


def verdict_of(door, doorway, visitor):
    """The visitor comes to an empty doorway, and stays. Returns `granted` or `denied`."""
    doorway.leave()
    expect(door.words).to_have_text(re.compile("^(Show your open palm|Look at the camera)$"))
    start = len(doorway.views)
    doorway.enter(visitor)
    doorway.wait_until(lambda: {"granted", "denied"} & set(doorway.views[start:]), seconds=60)
    return "granted" if "granted" in doorway.views[start:] else "denied"


def test_a_hand_that_follows_the_prompts_is_let_in(page, admin, doorway):
    page.add_init_script(COUNT_TONES)
    door = Door(page, admin)
    doorway.wait_for_frames(2)
    assert page.evaluate("tones") == 0
    for _ in range(TRIES):
        if verdict_of(door, doorway, Hand(member := new_member(admin), SLOWLY)) == "granted":
            break
    expect(door.words).to_have_text(f"Welcome{member}")
    assert door.decisions()[-1] == ("allowed", str(member))
    movements = [view for view in doorway.views if view in SIGNS]
    assert 3 <= len(movements) < page.evaluate("tones")


def test_a_hand_that_is_lowered_and_raised_again_is_a_new_visit(page, admin, doorway):
    member, door = new_member(admin), Door(page, admin, liveness="off")
    for visits in (1, 2):
        assert verdict_of(door, doorway, Hand(member)) == "granted"
        expect(door.words).to_have_text("Please step back")
        doorway.wait_for_frames(10)
        assert door.decisions() == visits * [("allowed", str(member))]


def test_a_still_picture_is_refused_once_and_a_touch_gives_another_try(
    page, admin, doorway, accessible
):
    member, door = new_member(admin), Door(page, admin)
    doorway.enter(still(hand(member, 1)))
    expect(door.words).to_have_text("Access deniedStay in view, and follow the pictures")
    expect(door.words).to_have_text("Please step back")
    accessible(page)
    assert door.decisions() == [("liveness_failed", str(member))]
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".reader.present")).to_be_visible()
    expect(door.words).to_contain_text("Access denied")
    assert door.decisions() == 2 * [("liveness_failed", str(member))]


def test_somebody_who_lingers_through_a_lost_connection_gets_no_second_decision(
    page, admin, doorway
):
    member, door = new_member(admin), Door(page, admin, liveness="off")
    doorway.enter(Hand(member))
    expect(door.words).to_have_text("Please step back")
    page.context.set_offline(True)
    expect(door.words).to_contain_text("Out of service")
    page.context.set_offline(False)
    expect(door.words).to_have_text("Please step back")
    doorway.wait_for_frames(8)
    assert door.decisions() == [("allowed", str(member))]
    page.errors[:] = [error for error in page.errors if "ERR_INTERNET_DISCONNECTED" not in error]


def test_a_head_that_follows_the_prompts_is_let_in(page, admin, doorway, member_with_face):
    for turn in TURNS:  # drawing a pose for the first time takes long enough to be a gap
        head = Head(0, step=7)
        for _ in range(6):
            head(turn)
    door = Door(page, admin, shown="Eyes")
    for _ in range(TRIES):
        if verdict_of(door, doorway, Head(0, step=7)) == "granted":
            break
    expect(door.words).to_have_text("WelcomeBoth")
    assert set(doorway.views) & set(TURNS)


def test_at_a_door_for_both_modalities_somebody_may_come_face_first(
    page, admin, doorway, member_with_face
):
    door = Door(page, admin, "both_modalities", liveness="off")
    doorway.enter(Head(0))
    expect(door.words).to_contain_text("Show your open palm")
    doorway.enter(Hand(member_with_face))
    expect(door.words).to_have_text("WelcomeBoth")
    assert door.decisions() == [("allowed", "Both")]


def test_a_badge_shown_during_a_turn_waits_for_its_holder(page, admin, doorway):
    first, second = new_member(admin), new_member(admin, liveness_excused=True)
    door = Door(page, admin, "badge_and_biometric")
    door.show_badge(first)
    doorway.enter(still(hand(first, 1)))
    expect(page.locator(".reader.present")).to_be_visible()
    door.show_badge(first)
    door.show_badge(second)
    expect(page.get_by_text("You are next")).to_be_visible()
    expect(door.words).to_contain_text("Access denied")
    expect(door.words).to_contain_text("Please step back")
    doorway.leave()
    expect(door.words).to_have_text("Show your open palm")
    doorway.enter(Hand(second))
    expect(door.words).to_have_text(f"Welcome{second}")
    expect(door.words).to_have_text("Show your badge")
    assert door.decisions() == [("liveness_failed", str(first)), ("allowed", str(second))]
    assert [attempt["badge"] for attempt in doorway.attempts] == [
        f"badge-{n}" for n in (first, second)
    ]


def test_a_holder_who_is_taken_for_the_last_person_shows_their_badge_again(page, admin, doorway):
    first, second = new_member(admin), new_member(admin)
    door = Door(page, admin, "badge_and_biometric", liveness="off")
    door.show_badge(first)
    doorway.enter(Hand(first))
    doorway.wait_until(lambda: "granted" in doorway.views)
    doorway.enter(Hand(second))
    page.wait_for_timeout(700)
    door.show_badge(second)
    expect(door.words).to_contain_text("If it is your turn, show your badge again")
    page.wait_for_timeout(2000)
    door.show_badge(second)
    expect(door.words).to_have_text(f"Welcome{second}")


def test_the_next_person_is_not_judged_against_a_badge_whose_holder_left(page, admin, doorway):
    absent, member = new_member(admin), new_member(admin)
    door = Door(page, admin, "badge_and_biometric", liveness="off")
    door.show_badge(absent)
    expect(door.words).to_have_text("Show your open palm")
    expect(door.words).to_have_text("Show your badge")  # it is forgotten after 15 s
    door.show_badge(absent)
    expect(door.words).to_have_text("Show your open palm")
    door.show_badge(member)
    doorway.enter(Hand(member))
    expect(door.words).to_have_text(f"Welcome{member}")
    assert door.decisions() == [("allowed", str(member))]


def test_failures_with_one_badge_hold_up_neither_its_holder_nor_others(page, admin, doorway):
    victim, colleague = new_member(admin), new_member(admin)
    door = Door(page, admin, "badge_and_biometric", liveness="off")
    doorway.enter(Hand(7))
    for failures in range(1, 7):
        door.show_badge(victim)
        doorway.wait_until(lambda n=failures: doorway.views.count("denied") == n)
        expect(page.get_by_role("button")).to_have_count(0)
    for member in (colleague, victim):
        doorway.leave()
        expect(door.words).to_have_text("Show your badge")
        door.show_badge(member)
        doorway.enter(Hand(member))
        expect(door.words).to_have_text(f"Welcome{member}")
    assert [outcome for outcome, _ in door.decisions()] == 6 * ["no_match"] + 2 * ["allowed"]


def test_somebody_excused_passes_any_door_with_their_badge_and_the_log_says_so(
    page, admin, doorway, running
):
    member, door = new_member(admin, liveness_excused=True), Door(page, admin)
    door.show_badge(member)
    doorway.enter(Hand(member))
    expect(door.words).to_have_text(f"Welcome{member}")
    assert not set(doorway.views) & set(SIGNS)
    page.request.post("/console/session", data={"key": running.key})
    page.goto("/#/events")
    row = page.get_by_role("row", name="Access granted").first
    expect(row).to_contain_text(f"AllowedExcused from the movements{member}")
