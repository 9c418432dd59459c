import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.svm import SVC

from app.biometrics.matching.calibration import fit_curve, strictest_curve
from app.biometrics.matching.decision import Decision, Evidence, PersonScore, decide
from app.biometrics.matching.matchers import (
    best_per_person,
    negative_distances,
    svm_gamma,
    svm_scores,
)
from app.biometrics.matching.parameters import SEARCH
from app.biometrics.periocular.pooling import pool_scores
from app.biometrics.region import Modality
from app.biometrics.template import Missing, cosines
from tests.scores import alone, plain

PALM, EYES = Modality
CURVE = fit_curve(np.tanh(np.random.default_rng(0).normal(0.1, 0.1, 200_000)))


def photo(modality, rates, searched=100):
    return Evidence(
        modality, searched, {who: PersonScore(0, 0, rate, 1) for who, rate in rates.items()}
    )


@given(st.integers(2, 6), st.integers(1, 4), st.integers(0, 99))
def test_the_query_time_svm_is_a_plain_svc(people, each, seed):
    rng, labels = np.random.default_rng(seed), np.arange(people).repeat(each)
    gallery = rng.normal(size=(people, 8))[labels] + rng.normal(0, 0.5, (len(labels), 8))
    probes = rng.normal(size=(20, 8))
    plain = SVC(C=SEARCH.svm_penalty, kernel="rbf", gamma=svm_gamma(gallery), break_ties=True)
    expected = plain.fit(gallery, labels).predict(probes)
    assert (svm_scores(probes, gallery, labels).argmax(1) == expected).all()


def test_nearness_is_minus_the_euclidean_distance():
    probes, gallery = np.random.default_rng(0).normal(size=(2, 5, 7))
    found = negative_distances(probes, gallery, cosines(probes, gallery))
    np.testing.assert_allclose(found, -cdist(probes, gallery), atol=1e-5)


def test_pooling_favours_two_good_samples_over_one():
    scores, whole = np.array([0.5, 0.52, 0.5, 0.9]), np.array([True, True, True, False])
    found = pool_scores(scores, np.eye(4), np.array([0, 1, 0, 0]), whole)
    np.testing.assert_allclose(found, [(0.5 + 0.5**0.5) / 2, 0.52, (0.5 + 0.5**0.5) / 2, 0.9], 1e-5)


def test_a_person_scores_as_their_best_sample():
    assert best_per_person(np.array([1, 5, 3, 2]), np.array([1, 0, 1, 0])).tolist() == [5, 3]


@pytest.mark.parametrize("rate", [1e-1, 1e-3, 1e-5, 1e-8])
def test_a_fitted_curve_recovers_a_known_tail(rate):
    score = np.tanh(norm.isf(rate, 0.1, 0.1))
    stated = alone(plain(CURVE), score)
    assert rate / 2 < stated < rate * 2


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_a_higher_score_is_never_riskier_and_the_safest_curve_never_bolder(one, other):
    wider = fit_curve(np.tanh(np.random.default_rng(0).normal(0, 0.15, 5000)))
    scores = sorted([one, other])
    low, high = alone(plain(CURVE), scores)
    safe = alone(plain(strictest_curve([CURVE, wider])), scores)
    assert 1 >= low >= high > 0
    assert (safe >= np.array([low, high]) * 0.999).all()


def test_one_eye_never_matches_without_a_curve_of_its_own():
    assert alone(plain(CURVE), 0.99, Missing.ONE_EYE) == 1


@pytest.mark.parametrize(
    ("rates", "searched", "outcome"),
    [
        ({"a": 5e-4}, 1, (Decision.MATCH, "a")),
        ({"a": 5e-4}, 3, (Decision.NO_MATCH, None)),
        ({"a": 1e-7, "b": 1e-6}, 100, (Decision.AMBIGUOUS, None)),
        ({"a": 1e-12, "b": 1e-6}, 100, (Decision.MATCH, "a")),
        ({"a": 1e-40, "b": 1e-9}, 100, (Decision.AMBIGUOUS, None)),
        ({"a": 1e-6, "b": 1e-4}, 100, (Decision.MATCH, "a")),
    ],
)
def test_the_decision_follows_the_risk_and_the_gallery(rates, searched, outcome):
    assert decide([photo(PALM, rates, searched)], 1e-3) == outcome


def test_two_weak_modalities_can_pass_where_neither_does():
    palm, eyes = photo(PALM, {"a": 1e-4}), photo(EYES, {"a": 1e-4})
    assert [decide(photos, 1e-3)[1] for photos in ([palm], [eyes], [palm, eyes])] == [
        None,
        None,
        "a",
    ]


def test_repeating_a_photo_gains_nothing():
    assert decide([photo(PALM, {"a": 2e-5})] * 10, 1e-3)[1] is None


@pytest.mark.parametrize("modalities", [[PALM], [PALM] * 3, [PALM, EYES], [PALM, EYES, EYES]])
def test_simulated_strangers_pass_no_more_often_than_stated(modalities):
    rng, attempts, risk = np.random.default_rng(0), 3000, 0.05
    draws = rng.random((attempts, len(modalities), 10))
    admitted = sum(
        decide(
            [photo(m, dict(enumerate(row)), 10) for m, row in zip(modalities, rows, strict=True)],
            risk,
        )[0]
        is Decision.MATCH
        for rows in draws
    )
    assert admitted / attempts < risk * 1.2
