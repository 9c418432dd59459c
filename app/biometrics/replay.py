"""Telling a copy of an earlier photo from the next frame of a live camera.

Saving a photo again adds faint noise, but nothing moves. A living subject moves between two frames.
A movement of even one pixel changes the parts with edges far more than that noise does.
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
# Sums stored for each tile of 16 cells, modulo 32 grey levels. They are too few to rebuild a photo.
SUMS = 4
STEPS_PER_LEVEL = 8
PHOTO_HASH_BYTES = TILES**2 * SUMS
EDGE_LEVELS = 50  # tiles with this much contrast count most
# Grey levels by which a copy's cells may differ: JPEG's noise at quality 40, averaged over a cell.
NOISE_LEVELS, NOISE_PIXEL_LEVELS = 0.15, 8.0
REGION_WIDTH_PX = 64
# Copies of 240 photos, at JPEG quality 75 or more, differed by up to 0.9 from the stored regions.
# 98% of the same people's other photos differed by over 1.2, even within one sitting.
REGION_COPY_LEVELS = 1.0


@dataclass(frozen=True)
class Thumbnail:
    """A photo at 32x32, which is discarded when its request ends."""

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

    def is_copy_of_any(self, photo_hashes: bytes, key: bytes) -> bool:
        """Whether it is a copy of any of the photos whose concatenated photo hashes are given."""
        stored_hashes = np.frombuffer(photo_hashes, np.uint8).reshape(-1, PHOTO_HASH_BYTES)
        own_hash = np.frombuffer(self.photo_hash(key), np.uint8)
        differences = (stored_hashes - own_hash).view(np.int8).astype(np.float32)
        variances = self.tiles.var(1) + 1e-3
        weights = (variances / (variances + EDGE_LEVELS**2) ** 2).repeat(SUMS)
        levels = np.sqrt(differences**2 @ (weights / weights.sum())) / STEPS_PER_LEVEL
        return bool((levels < NOISE_LEVELS + NOISE_PIXEL_LEVELS / self.cell_px).any())


def region_difference(stored: Pixels, shown: Pixels) -> float:
    """The root mean square, in grey levels, by which two regions differ after alignment.

    It replaces the photo hash where only the region of a photo is stored. Lighting is not
    normalised, because it is the largest difference between two real photos of one person.
    """
    size = REGION_WIDTH_PX, round(REGION_WIDTH_PX * stored.shape[0] / stored.shape[1])
    small = (cv2.resize(grey(cut), size, interpolation=cv2.INTER_AREA) for cut in (stored, shown))
    first, second = (cv2.GaussianBlur(cut.astype(np.float32), (0, 0), 1) for cut in small)
    top, left = size[1] // 6, size[0] // 6  # the two regions need not overlap at their edges
    middle = first[top:-top, left:-left]
    start = np.array([[1, 0, left], [0, 1, top]], np.float32)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5
    try:  # the last argument turns off its own blur, which would bend the edges of `middle`
        _, warp = cv2.findTransformECC(middle, second, start, cv2.MOTION_AFFINE, stop, None, 1)  # type: ignore[call-overload]
    except cv2.error:  # they are too different to be aligned
        return math.inf
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpAffine(second, warp, middle.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
    return float(np.sqrt(np.mean((aligned - middle) ** 2)))


@lru_cache(maxsize=4)
def _patterns(key: bytes) -> Floats:
    """Keyed random patterns of length 1 and mean 0, so that a tile's mean has no effect.

    They come from SHAKE, whose output does not change with a library upgrade.
    """
    stream = hashlib.shake_256(b"marks" + key).digest(PHOTO_HASH_BYTES * CELLS**2)
    patterns = np.frombuffer(stream, np.uint8).reshape(TILES**2, SUMS, -1).astype(np.float32)
    patterns -= patterns.mean(2, keepdims=True)
    return np.asarray(patterns / np.linalg.norm(patterns, axis=2, keepdims=True))
