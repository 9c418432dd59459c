"""The odds of the challenge, with a tracker that reads poses without error."""

from dataclasses import dataclass
from itertools import groupby
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.biometrics.liveness.challenge import Challenge, ChallengeFailed, rationed_odds
from app.biometrics.liveness.prompts import MOVEMENTS, RESTING
from app.biometrics.region import Modality

TRIES = 600


@dataclass
class Seen:
    shown: str
    centre = pose = np.zeros(2)
    size = 1


class PerfectTracker:
    """Its frames are the names of poses."""

    max_shift = hold_frames = 1

    def follow(self, frame, previous):
        return Seen(frame)

    def sees_another(self, frame, subject):
        return False

    def pose_of(self, first, current):
        return current.shown

    def is_same(self, *_, **__):
        return True

    moved_gradually = shows_movement = is_same


def passes(modality, camera, seed):
    random = Random(seed)
    challenge = Challenge.start(modality, Seen(RESTING[modality]), None, 0, random)
    for frame in range(1, 1000):
        try:
            if challenge.take_frame(
                PerfectTracker(), camera(frame, challenge.prompt), frame / 2, random
            ):
                return True
        except ChallengeFailed:
            return False
    pytest.fail("The challenge never ended")


@pytest.mark.parametrize("modality", Modality)
@given(
    st.lists(st.tuples(st.integers(-1, 3), st.sampled_from([1, 2, 7, 14])), min_size=2, max_size=7)
)
def test_no_recording_passes_more_than_one_try_in_twelve(modality, script):
    """A pose may also be held until its prompt has been replaced. The bound allows 3 deviations."""
    poses = (*MOVEMENTS[modality], RESTING[modality])
    frames = [poses[pose] for pose, length in script for _ in range(length)]

    def recording(frame, _):
        return frames[frame - 1] if frame <= len(frames) else RESTING[modality]

    wins = sum(passes(modality, recording, seed) for seed in range(TRIES))
    assert wins <= TRIES / 12 + 3 * (TRIES / 12) ** 0.5


@pytest.mark.parametrize("modality", Modality)
def test_all_twelve_sequences_are_asked_and_can_be_obeyed(modality):
    sequences = set()
    for seed in range(200):
        asked = []
        assert passes(modality, lambda _, prompt: asked.append(prompt) or prompt, seed)  # noqa: B023
        sequences.add(tuple(prompt for prompt, _ in groupby(asked)))
    assert len(sequences) == 12


def test_somebody_who_cannot_make_one_movement_of_the_head_usually_passes():
    def stiff_neck(_, prompt):
        return RESTING[Modality.PERIOCULAR] if prompt == "look_up" else prompt

    assert sum(passes(Modality.PERIOCULAR, stiff_neck, seed) for seed in range(200)) >= 190


def test_endless_tries_with_a_recording_have_under_twice_the_chance_of_the_first():
    assert sum(1 / rationed_odds(failures) for failures in range(100_000)) < 2 / 12
