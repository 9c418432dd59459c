import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.biometrics.matching.calibration import fit_curve
from app.biometrics.matching.cohort import cohort_normalised
from app.biometrics.matching.parameters import COHORT
from app.biometrics.matching.strangers import StrangerScores
from tests.scores import alone, plain


def site(lift, people=200, probes=3000, seed=0):
    scores = np.tanh(np.random.default_rng(seed).normal(lift, 0.12, (probes, people)))
    return StrangerScores(scores, np.zeros(scores.shape, int), np.arange(people))


CALIBRATION = plain(site(0.25).curves()[0]).model_copy(
    update={"cohort": site(0).curves(by_cohort=True)}
)


@pytest.mark.parametrize("people", [30, 200])
@pytest.mark.parametrize("lift", [0, 0.2, 0.5])
def test_the_risk_holds_however_alike_a_sites_strangers_are(lift, people):
    risks = site(lift, people, seed=1).risks(CALIBRATION, people)
    assert (risks <= 0.01).mean() < 0.02


def test_without_a_cohort_such_a_site_would_let_strangers_in():
    uncohorted = CALIBRATION.model_copy(update={"cohort": {}})
    assert (site(0.5).risks(uncohorted, 200) <= 0.01).mean() > 0.5


@given(st.floats(-0.5, 0.99), st.integers(0, 99))
def test_a_crowd_never_makes_it_easier_to_pass_for_somebody(score, seed):
    pairs = site(-0.2, probes=1, seed=seed)
    pairs.scores[0, 0] = score
    rates = CALIBRATION.false_match_rates(pairs.scores, pairs.missing, pairs.labels, 200, 200)
    assert 200 * rates[0, 0] >= 0.999 * alone(CALIBRATION, score)


def test_only_enough_comparisons_of_one_kind_form_a_cohort():
    pairs, kinds = site(0, people=30, probes=1), np.arange(30)[None] > COHORT.min_people
    assert (np.isnan(cohort_normalised(pairs.scores, kinds, pairs.labels, 30)) == kinds).all()


@given(st.floats(0, 0.3), st.floats(0.05, 0.2), st.floats(-1, 1))
def test_a_calibration_that_may_not_loosen_never_does(mean, spread, score):
    own = plain(fit_curve(np.tanh(np.random.default_rng(0).normal(mean, spread, 5000))))
    assert alone(own.no_looser_than(CALIBRATION), score) >= 0.99 * alone(CALIBRATION, score)
