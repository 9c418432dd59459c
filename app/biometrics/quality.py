"""Measuring a cut region, and judging whether it can be trusted."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from app.biometrics import geometry
from app.biometrics.image import Pixels
from app.biometrics.parameters import EXPOSURE, QualityLimits
from app.biometrics.refusals import UnusablePhoto


@dataclass(frozen=True)
class Quality:
    brightness: float
    clipped: float  # share of pure white
    contrast: float  # deviation of the coarse detail, in grey levels
    sharpness: float  # medium detail divided by coarse detail
    graininess: float  # fine detail divided by medium detail


def measure(grey: Pixels) -> Quality:
    levels = grey.astype(np.float32)
    blurs = [levels, *(cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (1, 2, 4))]
    fine, medium, coarse = (
        cv2.meanStdDev(finer - coarser)[1].item() + 1e-6 for finer, coarser in pairwise(blurs)
    )
    # For each level, the number of pixels at or below it.
    cumulative = cv2.calcHist([grey], [0], None, [256], [0, 256]).cumsum()
    return Quality(
        brightness=float(cumulative.searchsorted(0.9 * grey.size)),
        clipped=1 - float(cumulative[EXPOSURE.white_level - 1]) / grey.size,
        contrast=coarse,
        sharpness=medium / coarse,
        graininess=fine / medium,
    )


def is_dark_scene(image: Pixels) -> bool:
    """Whether darkness may be why nobody was found in a photo."""
    stride = max(1, min(image.shape[:2]) // 64)
    return measure(geometry.grey(image[::stride, ::stride])).brightness < EXPOSURE.min_brightness


def check_limits(quality: Quality, limits: QualityLimits) -> None:
    if quality.brightness < EXPOSURE.min_brightness:
        raise UnusablePhoto("too_dark")
    if quality.clipped > EXPOSURE.max_white_share:
        raise UnusablePhoto("too_bright")
    if quality.contrast < limits.min_contrast:
        raise UnusablePhoto(limits.blank_refusal)
    if quality.graininess > limits.max_graininess:
        raise UnusablePhoto("too_noisy")
    if quality.sharpness < limits.min_sharpness:
        raise UnusablePhoto("too_blurry")
