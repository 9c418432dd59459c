import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.store.sketches import BITS, SAMPLE, estimator
from app.store.vault import Vault


@given(st.integers(30, 120), st.sampled_from([256, 352]))
def test_the_estimator_tells_a_product_better_than_the_signs_alone(directions, size):
    spread = np.exp(-np.arange(size) / directions)
    vectors = np.random.default_rng(0).normal(0, spread, (SAMPLE + 500, size)).astype(np.float32)
    sample, (probe, *others) = np.split(Vault("key").rotate(vectors), [SAMPLE])
    signs = np.sign(others)[:, :BITS]
    estimates = [signs @ (probe @ estimator(sample)), signs @ probe[:BITS]]
    ours, plain = np.corrcoef([others @ probe, *estimates])[0, 1:]
    assert ours > plain
