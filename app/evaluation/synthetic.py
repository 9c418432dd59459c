"""Generated hands for the demo and the tests. They are not real, so they do not show accuracy."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from app.biometrics.image import Pixels

SKIN = np.array([224, 168, 140])
OPEN = (0, 0, 0, 0)

Point = tuple[int, int]


def creases(person: int, side: int) -> np.ndarray:
    """Return shading from 0 to 1: three principal lines, similar on all palms, and wrinkles.

    The wrinkles are different for each person.
    """
    rng, canvas = np.random.default_rng(person), np.zeros((side, side), np.float32)
    along = np.linspace(0, 1, 24)[:, None]

    def curve(points: np.ndarray, width: float, depth: float) -> None:
        a, b, c = points * side
        path = (1 - along) ** 2 * a + 2 * along * (1 - along) * b + along**2 * c
        cv2.polylines(canvas, [path.astype(np.int32)], False, depth, max(1, round(width * side)))

    for _ in range(260):
        start = rng.uniform(0, 1, 2)
        curve(start + rng.normal(0, 0.06, (3, 2)).cumsum(0), 0.006, rng.uniform(0.06, 0.2))
    principal = [
        [(0.1, 0.35), (0.5, 0.35), (0.75, 0.15)],
        [(0.9, 0.35), (0.5, 0.4), (0.25, 0.6)],
        [(0.9, 0.37), (0.45, 0.55), (0.55, 0.95)],
    ]
    for line in principal:
        curve(np.array(line) + rng.normal(0, 0.05, (3, 2)), 0.012, 0.35)
    return 1 - cv2.GaussianBlur(canvas, (0, 0), side / 220)


def retake(pixels: Pixels, shot: Sequence[int], turn: float = 0.0, shift: float = 0.02) -> Pixels:
    """The same scene a moment later: moved, relit and with fresh sensor noise."""
    rng, (height, width) = np.random.default_rng(shot), pixels.shape[:2]
    pose = cv2.getRotationMatrix2D(
        (width / 2, height / 2), turn + rng.uniform(-3, 3), rng.uniform(0.97, 1.03)
    )
    pose[:, 2] += rng.uniform(-shift, shift, 2) * width
    moved = cv2.warpAffine(pixels, pose, (width, height), borderMode=cv2.BORDER_REPLICATE)
    light = cv2.resize(rng.uniform(0.8, 1.05, (2, 2)), (width, height))[..., None]
    return np.clip(moved * light + rng.normal(0, 1.5, moved.shape), 0, 255).astype(np.uint8)


def palm(person: int, shot: int = 0, offset: tuple[int, int] = (0, 0)) -> Pixels:
    """A ready-cut 128x128 palm."""
    skin = (creases(person, 200)[..., None] * SKIN).astype(np.uint8)
    x, y = 36 + np.array(offset)
    return retake(skin, [person, shot])[y : y + 128, x : x + 128]


def hand(person: int, shot: int = 0, turn: float = 0.0, folds: Sequence[float] = OPEN) -> Pixels:
    """A right hand, palm to the camera, in a 640x640 photo.

    `folds` go from 0 for straight to 1 for folded, and from the little finger to the index.
    """
    return retake(_draw_hand(person, tuple(folds)), [person, shot], turn)


@lru_cache(maxsize=32)
def _draw_hand(person: int, folds: tuple[float, ...]) -> Pixels:
    shape, wrinkles = np.zeros((640, 640), np.uint8), np.zeros((640, 640), np.float32)
    outline = [(236, 300), (310, 272), (385, 285), (398, 380), (410, 440), (365, 500), (262, 495)]
    cv2.fillPoly(shape, [np.array([*outline, (232, 420)])], 255)
    cv2.line(shape, (312, 500), (308, 700), 255, 112)
    fingers = [
        ((252, 315), (200, 195), 33),
        ((287, 290), (262, 125), 38),
        ((326, 282), (328, 100), 40),
        ((366, 292), (398, 128), 39),
        ((375, 450), (440, 385), 56),
        ((440, 385), (490, 322), 43),
    ]
    over_palm = []
    for (root, tip, width), fold in zip(fingers, (*folds, 0, folds[0]), strict=True):
        if fold:
            tip, folded = _folded_finger(root, tip, width, fold)
            over_palm += folded
        cv2.line(shape, root, tip, 255, width)
        step = np.subtract(tip, root)
        across = step[::-1] * (1, -1) / np.linalg.norm(step) * width / 2
        for share in (0.16, 0.46, 0.76) if width < 42 else (0.3,):
            start, end = ((root + share * step + sign * across).astype(int) for sign in (-1, 1))
            cv2.line(wrinkles, start, end, 0.3, 2)
    cover = cv2.GaussianBlur(shape / 255, (0, 0), 1.2)
    shade = (0.45 + 0.55 * cv2.GaussianBlur(cover, (0, 0), 8)) * (1 - cv2.blur(wrinkles, (3, 3)))
    shade[280:500, 205:425] *= creases(person, 220)
    for start, end, width in over_palm:
        finger = cv2.line(np.zeros((640, 640), np.float32), start, end, 1, width)
        edge, round_ = (cv2.GaussianBlur(finger, (0, 0), sigma) for sigma in (1.2, 7))
        nail = cv2.circle(np.zeros_like(finger), end, width // 3, 0.12, -1)
        shade = shade * (1 - round_) * (1 - edge) + edge * (0.3 + 0.7 * round_ + nail)
        cover = np.maximum(cover, edge)
    pixels = cover[..., None] * shade[..., None] * SKIN + (1 - cover[..., None]) * (40, 48, 60)
    return np.asarray(pixels.clip(0, 255), np.uint8)


def _folded_finger(
    root: Point, tip: Point, width: int, fold: float
) -> tuple[Point, list[tuple[Point, Point, int]]]:
    """How far the finger still reaches, and the part of it that lies in front of the hand."""

    def towards(start: Point, end: Point, share: float) -> Point:
        x, y = np.add(start, share * np.subtract(end, start)).round().astype(int).tolist()
        return x, y

    if width > 42:  # the thumb swings across the fingers
        return towards(root, tip, 0.1), [(root, towards(tip, (345, 345), fold), width)]
    joint = towards(root, tip, max(1 - fold, 0.15) ** 1.2)
    end = towards(joint, ((root[0] + 312) // 2 + (root[0] - 312) // 4, 378), max(0, 2 * fold - 1))
    return joint, [(joint, end, width)] if fold > 0.5 else []
