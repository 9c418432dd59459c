"""The part of a photo that is stored: enough to make any later template, and no more."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from app.biometrics.image import Floats, Pixels
from app.biometrics.periocular.eyes import Eyes, cut_patches


class Modality(StrEnum):
    PALM = "palm"
    PERIOCULAR = "periocular"


@dataclass(frozen=True)
class Region:
    """An upright colour cut-out, with a margin where the photo had one.

    A palm is the central square of side `unit`, fingers upwards; its landmarks are MediaPipe's
    21, or none if it came ready-cut. Eyes are level and `unit` apart when seen from the front;
    their landmarks are the four corners, left to right, NaN for an eye that is not shown.
    """

    pixels: Pixels  # (height, width, 3) RGB
    unit: float  # pixels
    landmarks: Floats  # (n, 2), in these pixels
    headroom: float = math.inf  # how many units the photo reached above the eyes
    warning: str | None = None  # a refusal code that is too uncertain to refuse on; not stored
    outline: Floats | None = None  # (4, 2): its corners in the photo's pixels; not stored

    @cached_property
    def eye_patches(self) -> Pixels:
        """(eyes shown, 64, 64, 3). Both the quality check and the method need them."""
        return cut_patches(self.pixels, Eyes(self.landmarks, self.unit))


# A synthetic region for either modality. Methods are warmed up and compiled with it.
BLANK = Region(
    np.indices((128, 128, 3)).prod(0).astype(np.uint8),
    64,
    np.array([[20, 64], [50, 64], [78, 64], [108, 64]], np.float32),
)
