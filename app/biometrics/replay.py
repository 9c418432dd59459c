"""Telling a copy of an earlier photo from the next frame of a live camera.

Saving a photo again adds faint noise and moves nothing. Between two frames a living subject moves,
and even a pixel's movement changes the parts with edges far more.
"""

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from app.biometrics.geometry import grey
from app.biometrics.image import Floats, Pixels

TILES, CELLS = 8, 4  # along the photo's side, and along a tile's
SUMS = 4  # kept of each tile's 16 cells, and modulo 32 grey levels: too few to make a picture of
STEPS_PER_LEVEL = 8
PHOTO_HASH_BYTES = TILES**2 * SUMS
EDGE_LEVELS = 50  # tiles with this much contrast count most
# Grey levels by which a copy's cells may differ: JPEG's noise at quality 40, averaged over a cell.
NOISE_LEVELS, NOISE_PIXEL_LEVELS = 0.15, 8.0
REGION_WIDTH_PX = 64
# Copies of 240 photos, at JPEG quality 75 or more, differed by up to 0.9 from the kept regions.
# 98% of the same people's other photos differed by over 1.2, even within one sitting.
REGION_COPY_LEVELS = 1.0


@dataclass(frozen=True)
class Thumbnail:
    """A photo at 32x32, which lives only as long as its request."""

    tiles: Floats  # (64, 16)
    cell_px: float

    @classmethod
    def of(cls, image: Pixels) -> Self:
        side = TILES * CELLS
        cells = cv2.resize(grey(image).astype(np.float32), (side, side), None, 0, 0, cv2.INTER_AREA)
        tiles = cells.reshape(TILES, CELLS, TILES, CELLS).swapaxes(1, 2).reshape(TILES**2, -1)
        return cls(np.asarray(tiles, np.float32), (image.shape[0] * image.shape[1]) ** 0.5 / side)

    def photo_hash(self, key: bytes) -> bytes:
        sums = np.einsum("tsc,tc->ts", _patterns(key), self.tiles)
        return bytes((sums * STEPS_PER_LEVEL).round().astype(np.int64).astype(np.uint8))

    def is_copy_of_any(self, marks: bytes, key: bytes) -> bool:
        """Whether it is a copy of any of the photos whose marks are given, end to end."""
        theirs = np.frombuffer(marks, np.uint8).reshape(-1, PHOTO_HASH_BYTES)
        apart = (
            (theirs - np.frombuffer(self.photo_hash(key), np.uint8))
            .view(np.int8)
            .astype(np.float32)
        )
        variances = self.tiles.var(1) + 1e-3
        weights = (variances / (variances + EDGE_LEVELS**2) ** 2).repeat(SUMS)
        levels = np.sqrt(apart**2 @ (weights / weights.sum())) / STEPS_PER_LEVEL
        return bool((levels < NOISE_LEVELS + NOISE_PIXEL_LEVELS / self.cell_px).any())


def region_difference(kept: Pixels, shown: Pixels) -> float:
    """The root mean square, in grey levels, by which two cuts differ once they are aligned.

    It stands in for a mark where only the region of a photo was kept. Light is not evened out,
    since it is what a later photo of the same person differs by most.
    """
    size = REGION_WIDTH_PX, round(REGION_WIDTH_PX * kept.shape[0] / kept.shape[1])
    small = (cv2.resize(grey(cut), size, interpolation=cv2.INTER_AREA) for cut in (kept, shown))
    first, second = (cv2.GaussianBlur(cut.astype(np.float32), (0, 0), 1) for cut in small)
    top, left = size[1] // 6, size[0] // 6  # the two cuts need not overlap at their edges
    middle = first[top:-top, left:-left]
    start = np.array([[1, 0, left], [0, 1, top]], np.float32)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5
    try:  # the last argument turns off its own blur, which would bend the edges of `middle`
        _, warp = cv2.findTransformECC(middle, second, start, cv2.MOTION_AFFINE, stop, None, 1)  # type: ignore[call-overload]
    except cv2.error:  # they are too unlike to be aligned
        return math.inf
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpAffine(second, warp, middle.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
    return float(np.sqrt(np.mean((aligned - middle) ** 2)))


@lru_cache(maxsize=4)
def _patterns(key: bytes) -> Floats:
    """Of length 1, and blind to a tile's mean. From SHAKE, which no library upgrade changes."""
    stream = hashlib.shake_256(b"marks" + key).digest(PHOTO_HASH_BYTES * CELLS**2)
    patterns = np.frombuffer(stream, np.uint8).reshape(TILES**2, SUMS, -1).astype(np.float32)
    patterns -= patterns.mean(2, keepdims=True)
    return np.asarray(patterns / np.linalg.norm(patterns, axis=2, keepdims=True))
