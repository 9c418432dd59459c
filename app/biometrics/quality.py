"""Measuring a cut region, and judging whether it can be trusted."""

from dataclasses import dataclass

import cv2
import numpy as np

from app.biometrics.image import Pixels
from app.biometrics.refusals import UnusablePhoto

MIN_BRIGHTNESS = 18  # grey level of the region's brightest tenth, so that dark skin passes
MAX_CLIPPED = 0.5
WHITE = 252


@dataclass(frozen=True)
class Quality:
    brightness: float
    clipped: float  # share of pure white
    contrast: float  # deviation of the coarse detail, in grey levels
    sharpness: float  # middling detail over coarse
    graininess: float  # finest detail over middling


@dataclass(frozen=True)
class Limits:
    min_contrast: float
    min_sharpness: float
    max_graininess: float
    blank: str  # the refusal for a region with nothing in it


def measure(grey: Pixels) -> Quality:
    levels = grey.astype(np.float32)
    blurs = np.stack([levels, *(cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (1, 2, 4))])
    fine, middling, coarse = np.diff(blurs, axis=0).std((1, 2)) + 1e-6
    return Quality(
        brightness=float(np.percentile(grey[::2, ::2], 90)),
        clipped=float((grey >= WHITE).mean()),
        contrast=float(coarse),
        sharpness=float(middling / coarse),
        graininess=float(fine / middling),
    )


def judge_darkness(quality: Quality) -> None:
    if quality.brightness < MIN_BRIGHTNESS:
        raise UnusablePhoto("too_dark")


def judge(quality: Quality, limits: Limits) -> None:
    judge_darkness(quality)
    if quality.clipped > MAX_CLIPPED:
        raise UnusablePhoto("too_bright")
    if quality.contrast < limits.min_contrast:
        raise UnusablePhoto(limits.blank)
    if quality.graininess > limits.max_graininess:
        raise UnusablePhoto("too_noisy")
    if quality.sharpness < limits.min_sharpness:
        raise UnusablePhoto("too_blurry")
