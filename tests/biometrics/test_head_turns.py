from types import SimpleNamespace

import numpy as np
import pytest

from app.biometrics.liveness.head import HeadTracker
from app.biometrics.liveness.prompts import Prompt


@pytest.mark.parametrize(
    ("poses", "is_gradual"),
    [
        ([(0, 0), (0, -7), (0, -14)], True),
        ([(0, 0), (0, -2), (0, -5), (0, -8), (0, -11), (0, -14)], True),
        ([(0, 0), (0, -14)], False),  # a swap
        ([(0, 0), (0, -9), (0, -10), (0, -9), (0, -7), (0, -11)], False),  # and its wobble
        ([(20, -6), (20, -6), (0, -14)], False),  # from a picture of another turn
    ],
)
def test_a_nod_counts_only_if_a_part_of_it_was_seen(poses, is_gradual):
    first, tracker = SimpleNamespace(pose=np.zeros(2)), HeadTracker(None, None, None)
    assert tracker.moved_gradually(Prompt.LOOK_DOWN, first, np.array(poses)) is is_gradual
