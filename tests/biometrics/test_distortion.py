import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.biometrics.periocular.distortion import without_shared_distortion
from app.biometrics.periocular.parameters import DISTORTION

DISTORTIONS = st.floats(0, 1, width=32)
SCORES = np.linspace(-1, 1, 41, dtype=np.float32)


def discounted(probe, reference):
    return without_shared_distortion(SCORES, probe, np.full_like(SCORES, reference))


@given(DISTORTIONS, DISTORTIONS)
def test_a_discount_never_raises_a_score_or_changes_their_order(probe, reference):
    scores = discounted(probe, reference)
    assert (scores <= SCORES + 1e-6).all()
    assert (np.diff(scores) >= 0).all()
    np.testing.assert_allclose(scores, discounted(reference, probe), atol=1e-3)


@given(DISTORTIONS)
def test_a_fault_that_only_one_photo_has_costs_nothing(distortion):
    np.testing.assert_allclose(discounted(distortion, DISTORTION.ordinary / 2), SCORES)


def test_a_shared_fault_lowers_the_score():
    assert discounted(0.2, 0.2)[34] < 0.6 < SCORES[34]
