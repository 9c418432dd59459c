"""The geometry of the eye region: from landmarks to the kept band, and to each eye's patch."""

import cmath
import math

import cv2
import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.region import Region

PATCH_PX = 64
PATCH_SPACING_PX = 56  # between the eye centres, at a patch's scale
PATCH_EYE_Y_PX = 48  # so a patch ends on the bridge of the nose, above a mask

# The kept band, in eye spacings: both patches, and a quarter of a patch more on every side.
BAND_WIDTH, BAND_ABOVE, BAND_BELOW = 2.72, 1.15, 0.57


class Eyes:
    """Where the eyes are in an image. Left and right are the picture's, not the person's."""

    def __init__(self, corners: Floats, spacing: float) -> None:
        self.corners = corners  # (4, 2), left to right; NaN for an eye that is not shown
        self.spacing = spacing  # pixels between the eye centres, were the head facing the camera
        self.centres = (corners[::2] + corners[1::2]) / 2
        # 0 for the left eye, 1 for the right.
        self.shown = [side for side in (0, 1) if math.isfinite(self.centres[side, 0])]
        self.angle = direction(corners[2 * self.shown[0]], corners[2 * self.shown[-1] + 1])

    def above(self, pixels: float) -> Floats:
        """The point so far above the one between the eyes, which is inferred if one is missing."""
        first, last = (complex(*self.centres[self.shown[end]].tolist()) for end in (0, -1))
        beside = (1 - self.shown[0] - self.shown[-1]) * self.spacing / 2
        point = (first + last) / 2 + cmath.rect(1, self.angle) * complex(beside, -pixels)
        return np.array([point.real, point.imag], np.float32)


def cut_band(image: Pixels, eyes: Eyes) -> Region:
    unit = float(min(max(eyes.spacing, PATCH_SPACING_PX), 2 * PATCH_SPACING_PX))
    size = round(BAND_WIDTH * unit), round((BAND_ABOVE + BAND_BELOW) * unit)
    centre = eyes.above(eyes.spacing * (BAND_ABOVE - BAND_BELOW) / 2)
    window = Window(centre, eyes.angle, eyes.spacing / unit, size)
    headroom = _distance_to_edge(image, eyes.above(0), eyes.angle - math.pi / 2) / eyes.spacing
    corners = window.from_image(eyes.corners)
    return Region(window.cut(image), unit, corners, headroom, outline=window.outline)


def _distance_to_edge(image: Pixels, point: Floats, angle: float) -> float:
    """From the point to that side of the image which lies most nearly in the direction `angle`."""
    (height, width), (x, y) = image.shape[:2], point.tolist()
    return float((width - x, height - y, x, y)[round(angle / (math.pi / 2)) % 4])


def eye_patches(band: Region, margin_px: int = 0) -> Pixels:
    """Return (eyes shown, 64, 64, 3). A right eye is mirrored, so that all eyes look alike."""
    eyes, step = Eyes(band.landmarks, band.unit), band.unit / PATCH_SPACING_PX
    lift = np.array([0, (PATCH_EYE_Y_PX - PATCH_PX / 2) * step], np.float32)
    size = (PATCH_PX + 2 * margin_px,) * 2
    patches = []
    for side in eyes.shown:
        patch = Window(eyes.centres[side] - lift, 0.0, step, size).cut(band.pixels)
        patches.append(cv2.flip(patch, 1) if side else patch)
    return np.array(patches)
