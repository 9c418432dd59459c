"""The quick ways of searching must decide as the thorough ones do."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from app.biometrics.matching.calibration import shipped_calibration
from app.biometrics.matching.decision import Decision, decide
from app.biometrics.matching.search import Probe
from app.biometrics.method import Runtime, Template
from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import shipped_recipe
from app.biometrics.region import Modality
from app.evaluation.memory import MemoryIndex
from app.settings import Settings
from tests.photos import encode, palm

RISK = 1e-3


def pipeline(modality):
    recipe, runtime = shipped_recipe(modality, "default", Settings()), torch.device("cpu")
    calibration = shipped_calibration(recipe.version)
    return Pipeline(recipe, Runtime(runtime, Settings().model_dir), calibration)


@pytest.fixture(scope="module")
def eyes():
    return pipeline(Modality.PERIOCULAR)


@given(st.integers(0, 999), st.floats(0, 1.5), st.booleans())
def test_the_shortlist_of_eyes_decides_as_the_whole_gallery_does(eyes, seed, noise, twin):
    def near(vector, spread):
        moved = vector + random.normal(0, spread / 8, vector.shape)
        return Template((moved / np.linalg.norm(moved)).astype(np.float32), b"\0\0")

    random = np.random.default_rng(seed)
    people = random.normal(0, 1 / 8, (200, 64))
    people[1] = people[0] if twin else people[1]
    index = MemoryIndex(list(range(200)) * 2, [near(one, 0.3) for one in [*people, *people]])
    probe = Probe(eyes, index, near(people[0], noise))
    quick, thorough = (probe.against_everybody(RISK, top_k=count) for count in (1, 200))
    assert decide([quick], RISK) == decide([thorough], RISK)
    assert len(quick.people) <= 64 < len(thorough.people)


def test_a_palm_that_is_filed_twice_is_ambiguous_though_the_first_is_found_at_once(locate):
    palms = pipeline(Modality.PALM)

    def described(photos):
        return palms.describe([locate(encode(one), Modality.PALM, cropped=True) for one in photos])

    index = MemoryIndex(list(range(12)), described(map(palm, range(12))))
    probes = described(palm(n, 1) for n in range(4))

    def decisions():
        return [decide([Probe(palms, index, one).against_everybody(RISK)], RISK) for one in probes]

    assert decisions() == [(Decision.MATCH, n) for n in range(4)]
    index.add(list(range(12, 16)), described(palm(n, 2, (5, -4)) for n in range(4)))
    assert decisions() == [(Decision.AMBIGUOUS, None)] * 4
