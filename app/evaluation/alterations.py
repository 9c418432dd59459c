"""Simulated conditions, applied to a region once it has been found."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from app.biometrics.geometry import Window, whole_image_window
from app.biometrics.palm.filters import PALM_PX
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.region import Region

Alteration = Callable[[Region], Region]  # its repr is part of the cache key


@dataclass(frozen=True)
class Moved:
    """A palm turned anticlockwise, and shifted left by pixels of its 128x128 square."""

    degrees: float = 0
    pixels: float = 0

    def __call__(self, region: Region) -> Region:
        frame = whole_image_window(region.pixels, (len(region.pixels),) * 2)
        centre = frame.centre + np.array([self.pixels * region.unit / PALM_PX, 0], np.float32)
        window = Window(centre, math.radians(self.degrees), 1.0, frame.size)
        return replace(region, pixels=window.cut(region.pixels))


@dataclass(frozen=True)
class Ellipses:
    """A dark ellipse on each eye. Sizes are in eye spacings; a `rim` of 0 fills it."""

    half_width: float
    half_height: float
    rim: float

    def __call__(self, region: Region) -> Region:
        eyes, pixels = Eyes(region.landmarks, region.unit), region.pixels.copy()
        size = 2 * self.half_width * region.unit, 2 * self.half_height * region.unit
        thickness = round(self.rim * region.unit) or cv2.FILLED
        for x, y in eyes.centres[eyes.shown].tolist():
            cv2.ellipse(pixels, ((x, y), size, 0), (20, 20, 20), thickness, cv2.LINE_AA)
        return replace(region, pixels=pixels)


EYEBALLS_HIDDEN = Ellipses(0.25, 0.11, rim=0)
DRAWN_GLASSES = Ellipses(0.45, 0.28, rim=0.05)
