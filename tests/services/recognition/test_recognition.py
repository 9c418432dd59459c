from concurrent.futures import ThreadPoolExecutor

import pytest

from app.biometrics.region import Modality
from app.biometrics.template import Missing
from tests.client import problem
from tests.photos import face, hand, masked, palm, strip, sunglasses
from tests.scores import alone


@pytest.fixture
def staff(client):
    return [client.enrol(f"e{n}", [f"b{n}"], palm=[palm(n)], cropped=True) for n in range(6)]


def test_a_hand_is_identified_at_any_rotation(client):
    for number in (1, 2):
        client.enrol(f"e{number}", palm=[hand(number)])
    for shot, turn in enumerate((0, 75, 180, 290), 1):
        assert client.who(palm=[hand(2, shot, turn)]) == "e2"
    assert client.who(palm=[hand(3)]) == "no_match"


@pytest.mark.parametrize("person", [0, 1])
def test_a_face_is_identified_masked_as_a_strip_and_by_either_eye(client, person):
    for number in (0, 1):
        client.enrol(f"e{number}", periocular=[face(number)])
    assert client.who(periocular=[masked(face(person, 1), person)]) == f"e{person}"
    both = strip(person, 2)
    for cut in (both, both[:, :105], both[:, 105:]):
        assert client.who(periocular=[cut], cropped=True) == f"e{person}"


def test_a_stranger_is_refused_by_an_empty_gallery_and_by_a_gallery_of_one(client):
    nothing = {"decision": "no_match", "person": None, "candidates": [], "liveness": "not_checked"}
    assert client.identify(palm=[hand(2)], periocular=[face(1)], matcher="svm") == nothing | {
        "advice": None
    }
    client.enrol("e1", palm=[hand(1)], periocular=[face(0)])
    for matcher in ("cosine", "euclidean", "svm"):
        assert client.who(periocular=[face(1)], matcher=matcher) == "no_match"
        assert client.who(palm=[hand(2)], matcher=matcher) == "no_match"


@pytest.mark.parametrize("matcher", ["cosine", "euclidean", "svm"])
def test_each_matcher_lists_people_once_and_best_first(client, staff, matcher):
    client.samples(staff[3], palm=[palm(3, 1)], cropped=True)
    body = client.identify(palm=[palm(3, 2)], cropped=True, matcher=matcher, top_k=4)
    names = [candidate["person"]["external_id"] for candidate in body["candidates"]]
    scores = [candidate["score"] for candidate in body["candidates"]]
    assert body["person"]["external_id"] == names[0] == "e3"
    assert len(set(names)) == 4
    assert scores == sorted(scores, reverse=True)


def test_a_strip_that_ends_below_the_brows_still_matches_its_owner_alone(client):
    client.enrol("e0", periocular=[strip(0)[46:]], cropped=True)
    assert client.who(periocular=[face(0, 1)]) == "e0"
    assert client.who(periocular=[face(1)]) == "no_match"
    calibration = client.pipeline(Modality.PERIOCULAR).calibration
    (best,) = client.identify(periocular=[face(0, 1)])["candidates"]
    stricter = alone(calibration, best["similarity"], Missing.BROWS)
    assert best["risk"] / stricter == pytest.approx(1)


def test_a_miss_in_sunglasses_says_so(client):
    client.enrol("e1", periocular=[face(1)])
    body = client.identify(periocular=[sunglasses()])
    assert (body["decision"], body["advice"]["code"]) == ("no_match", "eyes_hidden")


def test_either_palm_opens_the_door(client):
    left = hand(2, 1)[:, ::-1]
    client.enrol("e1", palm=[hand(1), hand(2)[:, ::-1]])
    for photos in ([hand(1, 1)], [left], [hand(1, 1), left]):
        assert client.who(palm=photos) == "e1"


def test_palm_and_eyes_together_are_surer_than_either(client):
    for number in (0, 1):
        client.enrol(f"e{number}", palm=[hand(number)], periocular=[face(number)])
    one_palm, eyes = {"palm": [hand(0, 1)]}, {"periocular": [face(0, 1)]}
    risks = [client.identify(**form)["candidates"][0]["risk"] for form in (one_palm, eyes)]
    both = client.identify(**one_palm, **eyes)
    assert both["person"]["external_id"] == "e0"
    assert both["candidates"][0]["risk"] < min(risks)


def test_photos_of_two_people_never_match(client):
    for number in (0, 1):
        client.enrol(f"e{number}", palm=[hand(number)], periocular=[face(number)])
    assert client.who(palm=[hand(0, 1)], periocular=[face(1, 1)]) == "ambiguous"
    assert client.who(palm=[hand(0, 1), hand(1, 1)]) == "ambiguous"
    assert client.who(palm=[hand(5)], periocular=[face(1, 1)]) == "no_match"


def test_two_people_with_one_palm_are_ambiguous(client, staff):
    client.enrol("twin", palm=[palm(2, 1)], cropped=True, override=True)
    assert client.who(palm=[palm(2, 2)], cropped=True) == "ambiguous"


def test_a_suspended_person_does_not_match_until_restored(client, staff):
    photo = {"palm": [palm(1, 1)], "cropped": True}
    for active, expected in ((False, "no_match"), (True, "e1")):
        client.http.patch(f"/v1/people/{staff[1]}", json={"active": active})
        assert client.who(**photo) == client.who("/v1/verify", badge="b1", **photo) == expected


def test_verify_accepts_only_the_claimed_person(client, staff):
    def verify(**claim):
        return client.who("/v1/verify", palm=[palm(1, 1)], cropped=True, **claim)

    assert verify(person_id=staff[1]) == verify(external_id="e1") == verify(badge="b1") == "e1"
    assert verify(person_id=staff[2]) == verify(external_id="e2") == "no_match"
    assert verify(badge="unknown") == "no_match"


@pytest.mark.parametrize("claim", [{}, {"badge": "b1", "external_id": "e1"}])
def test_verify_needs_exactly_one_claim(client, claim):
    response = client.send("/v1/verify", palm=[palm(1)], cropped=True, **claim)
    assert problem(response) == (422, "invalid_request")


def test_the_stated_risk_grows_with_the_gallery(client):
    client.enrol("e1", palm=[palm(1)], cropped=True)
    alone = client.identify(palm=[palm(1, 1)], cropped=True)["candidates"][0]["risk"]
    for number in (2, 3, 4):
        client.enrol(f"e{number}", palm=[palm(number)], cropped=True)
    among_four = client.identify(palm=[palm(1, 1)], cropped=True)["candidates"][0]["risk"]
    assert among_four / alone == pytest.approx(4, rel=0.01)


def test_many_clients_at_once_get_the_answers_of_one(client, staff):
    def ask(number):
        return client.who(palm=[palm(number % 8, 1)], cropped=True)

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(ask, range(32)))
    assert answers == (["e0", "e1", "e2", "e3", "e4", "e5"] + ["no_match"] * 2) * 4


def test_an_unusable_frame_among_good_ones_is_left_out(client):
    client.enrol("e1", palm=[hand(1)], periocular=[face(0)])
    assert client.who(palm=[b"no photo", hand(1, 1), hand(1, 2) // 16]) == "e1"
    refused = client.send("/v1/identify", palm=[hand(1, 2) // 16, b"no photo"]).json()
    assert (refused["code"], refused["field"], refused["index"]) == ("too_dark", "palm", 0)
    both = client.door("both_modalities", everyone=True, cropped=False)[1]
    assert both.access(palm=[hand(1, 3)], periocular=[b"no photo"]) == "unreadable_image"
    assert both.access(palm=[hand(1, 4)], periocular=[b"no photo", face(0, 1)]) == "allowed"
