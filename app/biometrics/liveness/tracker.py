"""The interface for following one hand or one head from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.biometrics.geometry import Window
from app.biometrics.image import Floats, Pixels
from app.biometrics.liveness.prompts import Prompt
from app.biometrics.pipeline import Pipeline
from app.biometrics.template import Template


@dataclass(frozen=True)
class Observation:
    """What one frame shows of a hand or a head."""

    window: Window  # where to look for it in the next frame
    centre: Floats  # of the palm, or between the eyes
    size: float  # in pixels: the palm's length, or the eyes' spacing
    pose: Floats
    view: Pixels  # of the palm or the face; see `likeness.cut_view`


class Tracker[Seen: Observation](Protocol):
    max_shift: float  # in sizes, from one frame to the next
    hold_frames: int  # in a row, before a pose counts as right or as wrong

    def find(self, image: Pixels) -> Seen:
        """The most prominent subject. Raises UnusablePhoto if there is none."""

    def follow(self, image: Pixels, previous: Seen) -> Seen | None:
        """The subject near where it was, or None."""

    def sees_another(self, image: Pixels, subject: Seen) -> bool:
        """Whether a second one of about the same size is in the frame."""

    def is_same(self, earlier: Seen, current: Seen, *, has_moved: bool) -> bool:
        """Whether both look like one subject. `has_moved` once it has obeyed a prompt."""

    def is_turned_away(self, first: Seen, current: Seen) -> bool:
        """Whether it is turned too far for `is_same` to be expected."""

    def pose_of(self, first: Seen, current: Seen) -> Prompt | None:
        """The prompt that the subject clearly obeys, if any. `first` shows it at rest."""

    def moved_gradually(self, prompt: Prompt, first: Seen, poses: Sequence[Floats]) -> bool:
        """Whether the last of the poses since the prompt was reached in steps, not by a swap."""

    def shows_movement(
        self, image: Pixels, reference: Template, first: Seen, current: Seen
    ) -> bool:
        """Whether this frame shows the subject of `first` and `reference` under way. One must."""


def false_match_rate(pipeline: Pipeline, first: Template, second: Template) -> float:
    """How often strangers' templates are this similar. It is 0 without a calibration."""
    if not pipeline.calibration:  # then nobody matches, whatever the check says
        return 0
    labels = np.zeros(1, np.intp)
    scores, missing = pipeline.score(first, [second], labels)
    return float(
        pipeline.calibration.false_match_rates(scores[None], missing[None], labels, 1, 1)[0, 0]
    )
