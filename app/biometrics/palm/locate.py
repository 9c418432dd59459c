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
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Region
from app.biometrics.tensors import as_batch

# Where the wrist, the thumb's root and the knuckles lie on an average right hand, as x + iy in
# sides of the palm's square, from its centre. Measured on COEP's repeated photos.
ANCHORS = [0, 1, 5, 9, 13, 17]
AVERAGE_HAND = np.array(
    [-0.07 + 0.78j, 0.42 + 0.59j, 0.42 - 0.5j, 0.12 - 0.59j, -0.16 - 0.55j, -0.44 - 0.41j]
)
MARGIN = 0.25  # of the side, kept all round
MIN_SIDE_PX = 64
WHOLE_HAND_PX = 200  # a smaller picture is taken at its word, which saves looking for a hand
MIN_PALM_SHOWN = 0.4  # on 11k Hands, 98% of backs are under 0.3 and 98% of palms over 0.75
# Tongji's training palms are all sharper than 0.58; a blur of 2 px takes them to about 0.44.
LIMITS = quality.Limits(min_contrast=0.25, min_sharpness=0.45, max_graininess=3.8, blank="no_palm")


def locate_palm(finder: HandFinder, image: Pixels, *, cropped: bool) -> Region:
    region = _ready_cut(finder, image) if cropped else _cut(image, finder(image))
    quality.judge(quality.measure(palm_square(region)), LIMITS)
    return region


def palm_square(region: Region) -> Pixels:
    """The 128x128 grey palm that every method describes."""
    return _resized(grey(_without_margin(region)), PALM_PX)


def colour_square(region: Region) -> Pixels:
    """The same square in colour, in which marks are looked for."""
    return _resized(_without_margin(region), PALM_PX)


def _without_margin(region: Region) -> Pixels:
    margin = (len(region.pixels) - round(region.unit)) // 2
    return region.pixels[margin : -margin or None, margin : -margin or None]


def palm_batch(regions: Sequence[Region], device: torch.device) -> Tensor:
    return as_batch(np.stack([palm_square(region) for region in regions]), device)


def _resized(image: Pixels, side: int) -> Pixels:
    return cast(Pixels, cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA))


def _kept_side(side: float) -> int:
    if side < MIN_SIDE_PX:
        raise UnusablePhoto("too_small")
    return PALM_PX if side < 1.25 * PALM_PX else 2 * PALM_PX


def _ready_cut(finder: HandFinder, image: Pixels) -> Region:
    if min(image.shape[:2]) > WHOLE_HAND_PX and _shows_whole_hand(finder, image):
        raise UnusablePhoto("not_cropped")  # outline and background would make strangers alike
    side = _kept_side(min(image.shape[:2]))
    return Region(_resized(image, side), side, np.zeros((0, 2), np.float32))


def _shows_whole_hand(finder: HandFinder, image: Pixels) -> bool:
    try:
        return inside(image, finder(image).landmarks[ANCHORS])
    except UnusablePhoto:
        return False


def _cut(image: Pixels, hand: Hand) -> Region:
    if hand.palm_shown < MIN_PALM_SHOWN:
        raise UnusablePhoto("back_of_hand")
    average = AVERAGE_HAND if hand.thumb_on_right else -AVERAGE_HAND.conj()
    seen = hand.landmarks[ANCHORS] @ np.array([1, 1j])
    spread = average - average.mean()
    pose = np.vdot(spread, seen) / np.vdot(spread, spread)  # the best similarity transform
    centre = (seen - pose * average).mean()
    unit = _kept_side(abs(pose))
    side = round(unit * (1 + 2 * MARGIN))
    middle = np.array([centre.real, centre.imag], np.float32)
    window = Window(middle, float(np.angle(pose)), abs(pose) / unit, (side, side))
    landmarks = window.from_image(hand.landmarks)
    if (np.abs(landmarks[FINGERTIPS] - side / 2).max(1) < unit / 2).sum() >= 2:
        raise UnusablePhoto("hand_closed")
    outline = replace(window, size=(unit, unit)).outline
    if not inside(image, middle + (outline - middle) * np.float32(0.9)):
        raise UnusablePhoto("out_of_frame")
    return Region(window.cut(image), unit, landmarks, outline=outline)
