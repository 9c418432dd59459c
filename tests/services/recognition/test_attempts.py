"""The attempts API: its contract, and how it meets the door's rules."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import cv2
import numpy as np
import pytest

from tests.client import problem
from tests.photos import encode, face, hand, palm
from tests.visitors import SHOTS, Hand, Head, attempt, nobody, send_frame, still, turned

pytestmark = pytest.mark.usefixtures("clock")


def new_door(client, mode="identify", liveness="challenge", **settings):
    return client.door(mode, **{"everyone": True, "cropped": False, **settings}, liveness=liveness)


@pytest.fixture
def member(client):
    return client.enrol("e1", ["b1"], palm=[hand(1)], periocular=[face(0)])


def verdict(answer):
    return answer["access"], answer["access_reason"], answer["liveness"]


@pytest.mark.parametrize(
    ("visitor", "rest", "movements"), [(Hand, "show_palm", 3), (Head, "look_ahead", 2)]
)
def test_a_member_who_follows_the_prompts_is_let_in_once(client, member, visitor, rest, movements):
    door_id, door = new_door(client)
    answer = attempt(door, visitor(1 if visitor is Hand else 0))
    assert verdict(answer) == ("granted", "allowed", "passed")
    assert (answer["decision"], answer["person"]["id"]) == ("match", member)
    first, second, *middle, last = answer["prompts"]
    assert (first, second, last, len(middle)) == ("show_palm_or_face", rest, rest, movements)
    (event,) = (e for e in client.events(door_id=door_id) if e["type"].startswith("access"))
    assert (event["type"], event["data"]["liveness"]) == ("access.granted", "passed")
    assert problem(send_frame(door, answer["url"], hand(1, 1))) == (404, "attempt_not_found")
    assert client.sql("SELECT count(*) FROM attempts") == [(0,)]


def test_a_stranger_is_prompted_like_a_member_and_then_refused(client, member):
    answer = attempt(new_door(client)[1], Hand(2), modality="palm")
    assert (verdict(answer), answer["person"]) == (("denied", "no_match", "passed"), None)
    assert len(answer["prompts"]) == 5


def test_a_new_door_takes_no_single_photo_and_names_nobody(client, member):
    created = client.ok("POST", "doors", name="D", mode="identify", everyone=True, rankings=True)
    assert (created["liveness"], created["risk_per_hour"]) == ("challenge", 0.01)
    body = client.holding(created["key"]).identify(palm=[hand(1, 1)])
    assert (body["access"], body["access_reason"]) == ("denied", "liveness_required")
    assert (body["decision"], body["person"], body["candidates"]) == ("no_match", None, [])
    by_badge = new_door(client, "badge_and_biometric")[1]
    assert by_badge.access("/v1/verify", palm=[hand(1, 2)], badge="b1") == "liveness_required"
    assert client.who(palm=[hand(1, 3)]) == "e1"


def test_the_overview_counts_each_refusal_once(client, member):
    def refusals():
        return Counter(client.ok("GET", "site/traffic")["refusals"])

    door, before = new_door(client)[1], refusals()
    door.identify(palm=[hand(1, 1)])
    frames = iter([Hand(1)] * 3)
    attempt(door, lambda prompt: next(frames, nobody)(prompt))
    assert refusals() - before == {"liveness_required": 1, "liveness_failed": 1}


def test_somebody_who_appears_at_the_last_moment_is_served(client, member, clock):
    door = new_door(client, liveness="off")[1]
    url = attempt(door, nobody, frames=1)["url"]
    clock.wait(29.7)
    answers = [send_frame(door, url, hand(1, shot)).json() for shot in (1, 2, 3)]
    assert answers[-1]["access"] == "granted"


def test_a_cropped_door_must_say_that_liveness_is_off(client):
    refused = client.call("POST", "doors", name="D", mode="identify", cropped=True)
    assert problem(refused) == (422, "invalid_request")
    cropped, whole = client.door()[0], new_door(client)[0]
    assert client.call("PATCH", f"doors/{cropped}", liveness="challenge").status_code == 422
    assert client.call("PATCH", f"doors/{whole}", cropped=True).status_code == 422
    assert [door["cropped"] for door in client.ok("GET", "doors")["items"]].count(True) == 1


def test_a_door_without_liveness_asks_for_no_movement(client):
    client.enrol("e1", palm=[palm(1)], cropped=True)
    door = client.door(everyone=True)[1]
    assert problem(door.call("POST", "attempts")) == (422, "invalid_request")
    answer = attempt(door, lambda _: palm(1, next(SHOTS)), modality="palm")
    assert verdict(answer) == ("granted", "allowed", "not_checked")
    assert answer["prompts"] == ["show_palm"]
    assert attempt(door, lambda _: palm(1), modality="palm")["access_reason"] == "replayed_photo"


def test_unusable_frames_give_advice_and_an_empty_attempt_leaves_no_event(client, member, clock):
    door, last_event = new_door(client)[1], client.events()[0]
    frames = iter([nobody(), b"no picture", hand(1, 1) // 16, cv2.blur(hand(1, 2), (15, 15))])
    answer = attempt(door, lambda _: next(frames), frames=4)
    assert answer["advices"] == ["no_hand", "unreadable_image", "too_dark", "too_blurry"]
    assert (answer["state"], answer["present"]) == ("open", False)
    clock.wait(31)
    ended = send_frame(door, answer["url"], hand(1, 3)).json()
    assert verdict(ended) == ("denied", "timed_out", "not_checked")
    assert client.events()[0] == last_event


def test_an_attempt_belongs_to_its_door(client, member):
    door, other = new_door(client)[1], new_door(client)[1]
    url = attempt(door, nobody, frames=1)["url"]
    assert problem(send_frame(other, url, hand(1, 1))) == (404, "attempt_not_found")
    assert problem(send_frame(client, url, hand(1, 1))) == (403, "forbidden")
    assert problem(send_frame(door, f"/v1/attempts/{uuid4()}/frames", hand(1, 1)))[0] == 404
    assert problem(door.http.post(url, headers=door.headers)) == (422, "invalid_request")


def test_frames_may_go_to_any_replica_and_only_encrypted_progress_is_kept(start):
    with start() as one, start() as other:
        one.enrol("e1", palm=[hand(1)])
        doors = [new_door(one)[1]]
        doors.append(other.holding(doors[0].key))
        answer, visitor = doors[0].ok("POST", "attempts"), Hand(1)
        url, sizes = f"/v1/attempts/{answer['id']}/frames", []
        while answer["state"] == "open":
            ((progress,),) = one.sql("SELECT progress FROM attempts")
            assert b"biometrics" not in progress
            with pytest.raises(pickle.UnpicklingError):
                pickle.loads(progress)
            sizes.append(len(progress))
            answer = send_frame(doors[len(sizes) % 2], url, visitor(answer["prompt"])).json()
        assert answer["access"] == "granted"
        assert max(sizes) < 110_000


def test_frames_that_race_decide_once(client, member):
    door_id, door = new_door(client, liveness="off")
    url = attempt(door, Hand(1), frames=2)["url"]
    frames = [encode(hand(1, shot)) for shot in range(1, 7)]
    with ThreadPoolExecutor(6) as pool:
        answers = [a.json() for a in pool.map(lambda one: send_frame(door, url, one), frames)]
    assert [answer["access"] for answer in answers if "state" in answer] == ["granted"]
    assert len(client.events(door_id=door_id, type="access.granted")) == 1


def test_an_attempt_ends_when_its_door_gets_other_rules(client, member):
    door_id, door = new_door(client, liveness="off")
    url = attempt(door, still(hand(1)), frames=2)["url"]
    client.ok("PATCH", f"doors/{door_id}", liveness="challenge")
    assert problem(send_frame(door, url, hand(1, 1))) == (404, "attempt_not_found")


def test_an_abandoned_attempt_is_deleted(client, member):
    door = new_door(client)[1]
    attempt(door, Hand(1), frames=4)
    client.sql("UPDATE attempts SET expires_at = expires_at - interval '1 minute'")
    newer = door.ok("POST", "attempts")["id"]
    assert client.sql("SELECT id::text FROM attempts") == [(newer,)]


def test_a_badge_door_needs_the_badge_of_the_one_who_moves(client, member):
    client.enrol("e2", ["b2"], palm=[hand(2)])
    door = new_door(client, "badge_and_biometric")[1]
    assert problem(door.call("POST", "attempts")) == (403, "wrong_mode")
    assert attempt(door, Hand(1), badge="b2")["access_reason"] == "no_match"
    assert attempt(door, Hand(1), badge="b1")["access_reason"] == "allowed"


@pytest.mark.parametrize("face_first", [True, False])
def test_a_door_for_both_takes_them_in_either_order(client, member, face_first):
    def visitor(own_hand, own_head):
        def camera(prompt):
            is_first = prompt == "show_palm_or_face"
            shows_face = face_first if is_first else prompt.startswith(("look", "turn"))
            return (own_head if shows_face else own_hand)(prompt)

        return camera

    door = new_door(client, "both_modalities")[1]
    assert verdict(attempt(door, visitor(Hand(1), Head(0)))) == ("granted", "allowed", "passed")
    assert verdict(attempt(door, visitor(Hand(1), Head(1)))) == ("denied", "no_match", "passed")


def test_somebody_who_comes_face_first_may_still_use_their_palm(client, member):
    door, own_hand, faces = new_door(client)[1], Hand(1), iter(range(4))
    answer = attempt(door, lambda p: Head(0)(None) if next(faces, 9) < 9 else own_hand(p))
    assert verdict(answer) == ("granted", "allowed", "passed")
    assert answer["prompts"][2].startswith(("turn", "look"))
    assert client.events(person_id=member, type="liveness.failed") == []


def test_a_mirrored_cameras_left_is_still_the_persons_left(client, member):
    door, head = new_door(client, mirrored=True)[1], Head(0)
    for _ in range(2):
        assert attempt(door, lambda prompt: head(prompt)[:, ::-1])["access"] == "granted"


def test_an_excused_person_needs_their_badge_and_the_log_says_so(client, member):
    door, picture = new_door(client)[1], still(hand(1))
    assert attempt(door, picture, badge="b1")["access_reason"] == "liveness_failed"
    refused = client.role("enroller").call("PATCH", f"people/{member}", liveness_excused=True)
    assert problem(refused) == (403, "forbidden")
    assert client.ok("PATCH", f"people/{member}", liveness_excused=True)["liveness_excused"]
    assert attempt(door, picture)["access_reason"] == "liveness_failed"
    assert verdict(attempt(door, picture, badge="b1")) == ("granted", "allowed", "not_checked")
    assert client.events()[0]["data"]["liveness_cause"] == "excused"

    client.enrol("e2", palm=[hand(2)])
    assert attempt(door, still(hand(2)), badge="b1")["access_reason"] == "no_match"
    url = attempt(door, picture, frames=2, badge="b1")["url"]
    client.ok("PATCH", f"people/{member}", liveness_excused=False)
    assert send_frame(door, url, picture(None)).json()["access_reason"] == "liveness_failed"


@pytest.mark.parametrize("modality", ["palm", "periocular"])
def test_somebody_who_lingers_after_a_verdict_is_not_decided_again(client, member, modality):
    door_id, door = new_door(client, liveness="off")
    own, other = (Hand(1), Hand(2)) if modality == "palm" else (Head(0), Head(1))
    lingering = attempt(door, own, frames=30, after_verdict=True)
    assert (lingering["state"], lingering["prompt"]) == ("open", "step_back")

    frames = iter([own] * 3 + [nobody] * 22)
    again = attempt(door, lambda prompt: next(frames, own)(prompt), after_verdict=True)
    frames = iter([own] * 3)
    next_person = attempt(door, lambda prompt: next(frames, other)(prompt), after_verdict=True)
    assert [again["access_reason"], next_person["access_reason"]] == ["allowed", "no_match"]
    assert len([e for e in client.events(door_id=door_id) if e["type"].startswith("access")]) == 2


def test_somebody_who_is_still_walking_up_is_not_judged_yet(client, member):
    sizes = iter(np.geomspace(0.45, 1, 12))

    def walking(_):
        pose = cv2.getRotationMatrix2D((320, 290), 0, next(sizes, 1))
        return cv2.warpAffine(turned(0, 0, 0), pose, (640, 640))

    answer = attempt(new_door(client, liveness="off")[1], walking)
    assert (answer["access"], len(answer["advices"]) > 12) == ("granted", True)


def test_a_hand_is_asked_for_again_only_when_it_would_be_taken(client, member):
    door, own, seen = new_door(client, liveness="off")[1], Hand(1), []

    def obedient(prompt):
        seen.append(prompt)
        return nobody() if prompt == "step_back" else own(prompt)

    answer = attempt(door, obedient, frames=20, modality="palm", after_verdict=True)
    assert (answer["access"], seen.count("step_back") >= 7) == ("granted", True)
