"""From a photo of a hand, or a ready-cut palm, to a checked region."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import cv2
import numpy as np
import torch
from torch import Tensor

from app.biometrics import quality
from app.biometrics.geometry import Window, grey, inside
from app.biometrics.image import Pixels
from app.biometrics.palm.filters import PALM_PX
from app.biometrics.palm.hand import FINGERTIPS, Hand, HandFinder
from app.biometrics.palm.parameters import PALM_REGION
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Region
from app.biometrics.tensors import as_batch

# The landmarks of `PALM_REGION.average_hand`.
ANCHORS = [0, 1, 5, 9, 13, 17]


def locate_palm(finder: HandFinder, image: Pixels, *, cropped: bool) -> Region:
    region = _region_from_crop(finder, image) if cropped else region_from_hand(image, finder(image))
    quality.check_limits(quality.measure(palm_square(region)), PALM_REGION.quality)
    return region


def palm_square(region: Region) -> Pixels:
    """The 128x128 grey palm that every method extracts its template from."""
    return _resized(grey(_without_margin(region)), PALM_PX)


def colour_square(region: Region) -> Pixels:
    """The same square in colour, which is searched for ink."""
    return _resized(_without_margin(region), PALM_PX)


def _without_margin(region: Region) -> Pixels:
    margin = (len(region.pixels) - round(region.unit)) // 2
    return region.pixels[margin : -margin or None, margin : -margin or None]


def palm_batch(regions: Sequence[Region], device: torch.device) -> Tensor:
    return as_batch(np.stack([palm_square(region) for region in regions]), device)


def _resized(image: Pixels, side: int) -> Pixels:
    return cast(Pixels, cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA))


def _stored_side(side: float) -> int:
    """The side in pixels at which a palm is stored, given its side in the photo. May refuse it."""
    if side < PALM_REGION.min_side_px:
        raise UnusablePhoto("too_small")
    return PALM_PX if side < 1.25 * PALM_PX else 2 * PALM_PX


def _region_from_crop(finder: HandFinder, image: Pixels) -> Region:
    if min(image.shape[:2]) > PALM_REGION.min_whole_hand_px and _shows_whole_hand(finder, image):
        raise UnusablePhoto("not_cropped")  # outline and background would make strangers alike
    side = _stored_side(min(image.shape[:2]))
    return Region(_resized(image, side), side, np.zeros((0, 2), np.float32))


def _shows_whole_hand(finder: HandFinder, image: Pixels) -> bool:
    try:
        return inside(image, finder(image).landmarks[ANCHORS])
    except UnusablePhoto:
        return False


def region_from_hand(image: Pixels, hand: Hand) -> Region:
    if hand.palm_shown < PALM_REGION.min_palm_shown:
        raise UnusablePhoto("back_of_hand")
    # Points are x + iy. So `-conj` mirrors them, and a product rotates and scales them.
    right_hand = np.array(PALM_REGION.average_hand)
    average = right_hand if hand.thumb_on_right else -right_hand.conj()
    anchors = hand.landmarks[ANCHORS] @ np.array([1, 1j])
    spread = average - average.mean()
    rotation_and_scale = np.vdot(spread, anchors) / np.vdot(spread, spread)  # the best fit
    centre = (anchors - rotation_and_scale * average).mean()
    unit = _stored_side(abs(rotation_and_scale))
    side = round(unit * (1 + 2 * PALM_REGION.margin))
    middle = np.array([centre.real, centre.imag], np.float32)
    window = Window(
        middle, float(np.angle(rotation_and_scale)), abs(rotation_and_scale) / unit, (side, side)
    )
    landmarks = window.from_image(hand.landmarks)
    fingertips_on_palm = np.abs(landmarks[FINGERTIPS] - side / 2).max(1) < unit / 2
    if fingertips_on_palm.sum() >= 2:
        raise UnusablePhoto("hand_closed")
    outline = replace(window, size=(unit, unit)).outline
    if not inside(image, middle + (outline - middle) * np.float32(0.9)):
        raise UnusablePhoto("out_of_frame")
    return Region(window.cut(image), unit, landmarks, outline=outline)
