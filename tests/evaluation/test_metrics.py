import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve, top_k_accuracy_score

from app.evaluation.metrics import Resampler, estimate, measure


def measured(scores, truth):
    scores, truth = np.array(scores, np.float32), np.array(truth)
    resampler = Resampler(np.unique(truth, return_inverse=True)[1])
    metrics = measure(scores, scores, truth, np.isfinite(scores).any(1), resampler)
    return {name: figure.value for name, figure in metrics.figures.items()}, metrics


def test_a_worked_case():
    scores = [
        [0.9, 0.1, 0.2],  # first, and above every stranger
        [0.6, 0.5, 0.1],  # second
        [0.1, 0.2, 0.4],  # first, but under the best stranger of all
        [-np.inf] * 3,  # unusable
    ]
    figures, metrics = measured(scores, [0, 1, 2, 0])
    assert figures == {"rank1": 50, "eer": 25, "fnir_at_fpir_1pct": 75, "failed_to_acquire": 25}
    assert metrics.cmc.tolist() == [0.5, 0.75, 0.75]


def test_a_tie_is_not_a_hit():
    assert measured([[0.5, 0.5], [0.1, 0.9]], [0, 1])[0]["rank1"] == 50


def test_a_probe_of_nobody_enrolled_counts_only_as_a_stranger():
    figures, _ = measured([[0.9, 0.1], [0.1, 0.7], [0.8, 0.2]], [0, 1, -1])
    assert (figures["rank1"], figures["fnir_at_fpir_1pct"]) == (100, 50)


@given(st.integers(0, 999), st.floats(0.5, 4))
def test_the_metrics_agree_with_scikit_learn(seed, separation):
    truth = np.arange(20).repeat(10)
    mated = truth[:, None] == np.arange(20)
    scores = (np.random.default_rng(seed).normal(size=mated.shape) + separation * mated).astype(
        "f4"
    )
    figures, metrics = measured(scores, truth)

    false, true, _ = roc_curve(mated.ravel(), scores.ravel(), drop_intermediate=False)
    best_strangers = np.where(mated, -np.inf, scores).max(1)
    alarms, found, _ = roc_curve(
        [1] * 200 + [0] * 200, [*scores[mated], *best_strangers], drop_intermediate=False
    )
    expected = {
        "rank1": top_k_accuracy_score(truth, scores, k=1),
        "eer": np.maximum(false, 1 - true).min(),
        "tar_at_far_1e-2": true[false <= 1e-2].max(),
        "tar_at_far_1e-3": true[false <= 1e-3].max(),
        "fnir_at_fpir_1pct": 1 - found[alarms <= 0.01].max(),
        "failed_to_acquire": 0,
    }
    assert figures == pytest.approx({name: 100 * rate for name, rate in expected.items()}, abs=1e-3)
    assert metrics.cmc[4] == pytest.approx(top_k_accuracy_score(truth, scores, k=5))


def test_intervals_count_people_rather_than_photos():
    people = np.arange(25).repeat(40)  # five people always fail, and the others never do
    interval = estimate(Resampler(people).share(people >= 5, people >= 0))
    assert interval.value == 80
    assert (interval.low, interval.high) == pytest.approx((64, 96), abs=4.1)  # binomial, n = 25
