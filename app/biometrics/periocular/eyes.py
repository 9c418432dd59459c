"""Where the eyes are in an image, and cutting out a patch for each."""

import cmath
import math

import cv2
import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.periocular.parameters import EYE_PATCH

PATCH_PX = 64


class Eyes:
    """Where the eyes are in an image. Left and right are the picture's, not the person's."""

    def __init__(self, corners: Floats, spacing: float) -> None:
        self.corners = corners  # (4, 2), left to right; NaN for an eye that is not shown
        self.spacing = spacing  # pixels between the eye centres, as seen from the front
        self.centres = (corners[::2] + corners[1::2]) / 2
        # 0 for the left eye, 1 for the right.
        self.shown = [side for side in (0, 1) if math.isfinite(self.centres[side, 0])]
        self.angle = direction(corners[2 * self.shown[0]], corners[2 * self.shown[-1] + 1])

    def above(self, pixels: float) -> Floats:
        """The point `pixels` above the eyes' midpoint, which is estimated if an eye is missing."""
        first, last = (complex(*self.centres[self.shown[end]].tolist()) for end in (0, -1))
        beside = (1 - self.shown[0] - self.shown[-1]) * self.spacing / 2
        point = (first + last) / 2 + cmath.rect(1, self.angle) * complex(beside, -pixels)
        return np.array([point.real, point.imag], np.float32)


def cut_patches(band: Pixels, eyes: Eyes, margin_px: int = 0) -> Pixels:
    """Return (eyes shown, 64, 64, 3). A right eye is mirrored, so that all eyes look alike."""
    step = eyes.spacing / EYE_PATCH.spacing_px
    lift = np.array([0, (EYE_PATCH.eye_row_px - PATCH_PX / 2) * step], np.float32)
    size = (PATCH_PX + 2 * margin_px,) * 2
    patches = []
    for side in eyes.shown:
        patch = Window(eyes.centres[side] - lift, 0.0, step, size).cut(band)
        patches.append(cv2.flip(patch, 1) if side else patch)
    return np.array(patches)
