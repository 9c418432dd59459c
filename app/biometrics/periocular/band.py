"""Cutting out the band around the eyes, which is the region that is stored."""

import math

from app.biometrics.geometry import Window
from app.biometrics.image import Floats, Pixels
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.parameters import EYE_PATCH, EYE_REGION
from app.biometrics.region import Region


def cut_band(image: Pixels, eyes: Eyes) -> Region:
    """The band is level, and has one to two times the resolution of a patch."""
    above, below = EYE_REGION.band_above, EYE_REGION.band_below
    unit = float(min(max(eyes.spacing, EYE_PATCH.spacing_px), 2 * EYE_PATCH.spacing_px))
    size = round(EYE_REGION.band_width * unit), round((above + below) * unit)
    centre = eyes.above(eyes.spacing * (above - below) / 2)
    window = Window(centre, eyes.angle, eyes.spacing / unit, size)
    headroom = _distance_to_edge(image, eyes.above(0), eyes.angle - math.pi / 2) / eyes.spacing
    corners = window.from_image(eyes.corners)
    return Region(window.cut(image), unit, corners, headroom, outline=window.outline)


def _distance_to_edge(image: Pixels, point: Floats, angle: float) -> float:
    """From the point to that side of the image which lies most nearly in the direction `angle`."""
    (height, width), (x, y) = image.shape[:2], point.tolist()
    return float((width - x, height - y, x, y)[round(angle / (math.pi / 2)) % 4])
