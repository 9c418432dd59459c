"""The geometry of the eye region: from landmarks to the kept band, and to each eye's patch."""

from dataclasses import dataclass

import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.region import Region

PATCH_PX = 64
PATCH_SPACING_PX = 56  # between the eye centres, at a patch's scale
PATCH_EYE_Y_PX = 48  # so a patch ends on the bridge of the nose, above a mask

# The kept band, in eye spacings: both patches, and a quarter of a patch more on every side.
BAND_WIDTH, BAND_ABOVE, BAND_BELOW = 2.72, 1.15, 0.57


@dataclass(frozen=True)
class Eyes:
    """Where the eyes are in an image. Left and right are the picture's, not the person's."""

    corners: Floats  # (4, 2), left to right; NaN for an eye that is not shown
    spacing: float  # pixels between the eye centres, were the head facing the camera

    @property
    def centres(self) -> Floats:
        centres: Floats = self.corners.reshape(2, 2, 2).mean(1)
        return centres

    @property
    def shown(self) -> list[int]:
        """0 for the left eye, 1 for the right."""
        return [side for side in (0, 1) if np.isfinite(self.centres[side]).all()]

    @property
    def angle(self) -> float:
        corners = self.corners[np.isfinite(self.corners[:, 0])]
        return direction(corners[0], corners[-1])

    @property
    def up(self) -> Floats:
        return np.array([np.sin(self.angle), -np.cos(self.angle)], np.float32)

    @property
    def middle(self) -> Floats:
        """The point between the eyes, inferred if only one is shown."""
        across = np.array([np.cos(self.angle), np.sin(self.angle)], np.float32) * self.spacing
        guesses = [self.centres[side] + (0.5 - side) * across for side in self.shown]
        middle: Floats = np.mean(guesses, axis=0)
        return middle


def cut_band(image: Pixels, eyes: Eyes) -> Region:
    unit = float(np.clip(eyes.spacing, PATCH_SPACING_PX, 2 * PATCH_SPACING_PX))
    size = round(BAND_WIDTH * unit), round((BAND_ABOVE + BAND_BELOW) * unit)
    centre = eyes.middle + eyes.up * (eyes.spacing * (BAND_ABOVE - BAND_BELOW) / 2)
    window = Window(centre, eyes.angle, eyes.spacing / unit, size)
    headroom = float(eyes.middle[1]) / eyes.spacing
    corners = window.from_image(eyes.corners)
    return Region(window.cut(image), unit, corners, headroom, outline=window.outline)


def eye_patches(band: Region, margin_px: int = 0) -> Pixels:
    """Return (eyes shown, 64, 64, 3). A right eye is mirrored, so that all eyes look alike."""
    eyes, step = Eyes(band.landmarks, band.unit), band.unit / PATCH_SPACING_PX
    lift = np.array([0, (PATCH_EYE_Y_PX - PATCH_PX / 2) * step], np.float32)
    size = (PATCH_PX + 2 * margin_px,) * 2
    patches = []
    for side in eyes.shown:
        patch = Window(eyes.centres[side] - lift, 0.0, step, size).cut(band.pixels)
        patches.append(patch[:, ::-1] if side else patch)
    return np.stack(patches)
