"""Serving the papers' methods, and moving a gallery from one method to another."""

import pytest

from tests.client import eventually
from tests.photos import face, palm


def first(client, **form):
    body = client.identify(**form)
    return body["decision"], body["candidates"][0]["person"]["external_id"]


def palm_version(client):
    return client.http.get("/readyz").json()["pipelines"]["palm"]


@pytest.mark.parametrize("method", ["ihol", "ihol:cell=8", "hol", "hog"])
def test_a_palm_paper_method_ranks_but_never_matches(start, method):
    with start(palm_method=method) as client:
        for number in range(3):
            client.enrol(f"e{number}", palm=[palm(number)], cropped=True)
        for matcher in ("cosine", "euclidean", "svm"):
            assert first(client, palm=[palm(1)], cropped=True, matcher=matcher) == (
                "no_match",
                "e1",
            )


def test_the_periocular_paper_method_ranks_but_never_matches(start):
    with start(periocular_method="hog-cnn-gender") as client:
        for number in (0, 1):
            client.enrol(f"e{number}", periocular=[face(number)])
        assert client.sql("SELECT DISTINCT vector_dims(vector) FROM templates") == [(11172,)]
        assert first(client, periocular=[face(1, 1)], matcher="svm") == ("no_match", "e1")


def test_a_change_of_method_needs_no_new_enrolment_and_reaches_every_replica(start):
    with start(palm_method="hog", periocular_method="hog-cnn-gender:features=hog") as old:
        old.enrol("e1", palm=[palm(1)], cropped=True)
        old.enrol("e2", periocular=[face(0)])
        with start() as new:
            for client in (new, old):
                assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"
                assert client.who(periocular=[face(0, 1)]) == "e2"
            assert len(new.sql("SELECT * FROM templates")) == 2


def test_a_fitted_projection_is_a_stored_version_of_its_own(start):
    method = {"palm_method": "hog:dimensions=40"}
    with start(**method) as client:
        for number in range(10):
            client.enrol(f"e{number}", palm=[palm(number, n) for n in range(10)], cropped=True)
        unfitted = palm_version(client)
    with start(**method) as client:
        client.ok("POST", "site/reembed")
        eventually(lambda: palm_version(client) != unfitted)
        fitted = palm_version(client)
        before = client.identify(palm=[palm(4, 11)], cropped=True)
    with start(**method) as client:
        assert palm_version(client) == fitted != unfitted
        assert client.sql("SELECT DISTINCT vector_dims(vector) FROM templates") == [(40,)]
        assert client.identify(palm=[palm(4, 11)], cropped=True) == before
        assert before["candidates"][0]["person"]["external_id"] == "e4"
