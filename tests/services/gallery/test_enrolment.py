from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from app.biometrics.region import Modality
from tests.client import problem
from tests.photos import encode, face, hand, palm


def test_one_unusable_photo_stores_none_of_the_request(client):
    person = client.add("e1").json()["id"]
    response = client.samples(person, palm=[hand(1), face(0)], periocular=[face(0)])
    assert problem(response) == (422, "no_hand")
    assert (response.json()["field"], response.json()["index"]) == ("palm", 1)
    assert client.sql("SELECT * FROM samples") == []


def test_somebody_elses_palm_is_refused_with_the_rest_of_the_request(client):
    owner, other = client.enrol("e1", palm=[palm(1)], cropped=True), client.add("e2").json()["id"]
    response = client.samples(other, palm=[palm(2), palm(1, 1)], cropped=True)
    assert problem(response) == (409, "duplicate_biometric")
    assert response.json()["other_person_id"] == owner
    assert client.http.get(f"/v1/people/{other}").json()["samples"] == []


def test_racing_enrolments_of_one_palm_admit_only_one(client):
    people = [client.add(f"e{number}").json()["id"] for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda who: client.samples(who, palm=[palm(1)], cropped=True), people)
    assert sorted(reply.status_code for reply in replies) == [201, 409, 409, 409]


def test_a_third_palm_is_refused_unless_overridden(client):
    person = client.enrol("e1", palm=[palm(1), palm(1, 1), palm(2), palm(2, 1)], cropped=True)
    third = {"palm": [palm(3)], "cropped": True}
    assert problem(client.samples(person, **third)) == (409, "inconsistent_sample")
    assert client.samples(person, **third, override=True).status_code == 201


def test_eyes_under_the_contradiction_score_are_refused(client, monkeypatch):
    pipeline = client.pipeline(Modality.PERIOCULAR)
    # The shipped score is so lenient that many strangers pass it, these two included.
    stricter = pipeline.calibration.model_copy(update={"contradiction": 0.4})
    monkeypatch.setattr(pipeline, "calibration", stricter)
    person = client.enrol("e1", periocular=[face(0), face(0, 1)])
    assert problem(client.samples(person, periocular=[face(1)])) == (409, "inconsistent_sample")


def test_a_person_has_at_most_twenty_samples(client):
    ten = {"palm": [palm(1)] * 10, "cropped": True}
    person = client.enrol("e1", **ten)
    assert client.samples(person, **ten).status_code == 201
    assert problem(client.samples(person, **ten)) == (409, "too_many_samples")


def test_samples_need_a_person(client):
    response = client.samples(uuid4(), palm=[palm(1)], cropped=True)
    assert problem(response) == (404, "person_not_found")


def test_a_named_hand_must_be_that_hand(client):
    def add(number, side):
        return client.samples(person, palm=[palm(number, 1)], cropped=True, hand=side)

    person = client.enrol("e1", palm=[palm(1)], cropped=True, hand="left")
    assert problem(add(2, "left")) == problem(add(1, "right")) == (409, "inconsistent_sample")
    added = [add(1, "left").json(), add(2, "right").json()]
    assert [answer["samples"][0]["hand"] for answer in added] == ["left", "right"]


def test_a_retry_with_its_idempotency_key_creates_nothing_twice(client):
    def twice(url, **request):
        first, second = (client.http.post(url, headers=key, **request).json() for _ in range(2))
        assert first == second
        return first

    key, body = {"Idempotency-Key": "k"}, {"name": "N", "consent": {"method": "written"}}
    person = twice("/v1/people", json=body | {"external_id": "e1"})["id"]
    twice(f"/v1/people/{person}/samples", files={"palm": encode(hand(1))})
    assert len(client.sql("TABLE samples")) == 1
    other = client.http.post("/v1/people", headers=key, json=body | {"external_id": "e2"})
    assert problem(other) == (422, "idempotency_key_reused")
