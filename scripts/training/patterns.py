"""Random drawings and textures, as square maps. They stand for ink, overlays and surfaces."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from app.biometrics.image import Floats, Pixels

CANVAS_PX = 256
CHARACTERS = list(string.ascii_letters + string.digits + ":#@&")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def resized(image: np.ndarray, side: int) -> Floats:
    method = cv2.INTER_AREA if side < len(image) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, (side, side), interpolation=method), np.float32)


def blurred(image: np.ndarray, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_px), np.float32)


def standardised(image: np.ndarray) -> Floats:
    return np.asarray((image - image.mean()) / (image.std() + 1e-6), np.float32)


def clouds(rng: Generator, side: int, cells: float) -> Floats:
    """Smooth noise of deviation about 1, with `cells` bumps along a side."""
    return resized(rng.standard_normal((max(2, round(cells)),) * 2, np.float32), side)


def turned_axes(rng: Generator, side: int) -> tuple[Floats, Floats]:
    """x and y from 0 to 1, often along the picture's sides and otherwise at any angle."""
    angle = rng.uniform(0, np.pi) if rng.random() < 0.5 else rng.integers(2) * np.pi / 2
    x = np.linspace(0, 1, side, dtype=np.float32)[None]
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return x * cos + x.T * sin, x.T * cos - x * sin


def _outline(rng: Generator) -> np.ndarray:
    """The points of one stroke, as x + iy, within about 1 of the origin."""
    along = np.linspace(0, 1, 48)
    circle = np.exp(2j * np.pi * along)
    corners = rng.uniform(-1, 1, 8) + 1j * rng.uniform(-1, 1, 8)
    shapes = [
        circle,
        circle.real + 1j * circle.imag * rng.uniform(0.2, 1),
        circle * (0.7 + 0.3 * np.cos(2 * np.pi * along * rng.integers(3, 9))),
        along * circle ** rng.uniform(1.5, 4),
        np.exp(2j * np.pi * np.arange(9) * rng.choice([1 / 3, 1 / 4, 2 / 5, 1 / 6, 3 / 8])),
        corners[:2],
        np.array([0, 1 + 0j]),
        corners[: rng.integers(3, 7)],
        np.polyval(corners[: rng.integers(3, 5)], 2 * along - 1) / 1.5,
        2 * along - 1 + 0.2j * np.sin(along * rng.uniform(6, 30)),
    ]
    return np.asarray(shapes[rng.integers(len(shapes))] * np.exp(2j * np.pi * rng.random()))


def _write(canvas: Pixels, rng: Generator, centre: complex, radius: float, width: int) -> None:
    page, size = np.zeros_like(canvas), log_uniform(rng, 0.5, 2.5)
    letters = max(1, round(radius / 9 / size))
    rows = rng.integers(1, max(2, round(radius / 14 / size) + 1))
    for row in range(rows):
        text = "".join(rng.choice(CHARACTERS, letters))
        corner = int(centre.real - radius), int(centre.imag + (row + 1 - rows / 2) * 30 * size)
        cv2.putText(page, text, corner, int(rng.integers(8)), size, 255, min(width, 5), cv2.LINE_AA)
    turn = cv2.getRotationMatrix2D((centre.real, centre.imag), rng.uniform(0, 360), 1)
    np.maximum(canvas, cv2.warpAffine(page, turn, canvas.shape) if rows % 2 else page, out=canvas)


def drawing(rng: Generator, side: int) -> Floats:
    """How much a stamp, a stencil, writing or a scribble covers each pixel, from 0 to 1."""
    canvas = np.zeros((CANVAS_PX, CANVAS_PX), np.uint8)
    radius = CANVAS_PX * (rng.uniform(0.04, 0.3) if rng.random() < 0.55 else rng.uniform(0.3, 0.7))
    centre = complex(*rng.uniform(0.15, 0.85, 2)) * CANVAS_PX
    width = round(log_uniform(rng, 1, 12))
    for _ in range(rng.integers(1, 4)):
        if (kind := rng.integers(6)) == 0:
            _write(canvas, rng, centre, radius, width)
            continue
        shape, count, small = _outline(rng), rng.integers(2, 14), log_uniform(rng, 0.03, 0.4)
        if kind == 1:  # nested
            strokes = [shape * (step + 1) / (count // 2 + 1) for step in range(count // 2 + 1)]
        elif kind == 2:  # around a centre
            petal = shape * small * 2 + rng.uniform(0, 0.8)
            strokes = [petal * np.exp(2j * np.pi * step / count) for step in range(count)]
        elif kind == 3:  # on a lattice
            ticks = np.linspace(-1, 1, count // 2 + 2)
            strokes = [shape * small + complex(x, y) for x in ticks for y in ticks]
        elif kind == 4:  # scattered
            places = rng.uniform(-1, 1, (count, 2))
            strokes = [_outline(rng) * small * 2 + complex(*place) for place in places]
        else:
            strokes = [shape]
        filled = rng.random() < 0.15
        for stroke in strokes:
            points = [((stroke * radius + centre) * 8).view(np.float64).astype(np.int32)]
            points[0] = points[0].reshape(-1, 2)
            if filled:
                cv2.fillPoly(canvas, points, 255, cv2.LINE_8, 3)
            cv2.polylines(canvas, points, False, 255, width, cv2.LINE_8, 3)
    return resized(canvas, side) / 255


def stripes(rng: Generator, side: int) -> Floats:
    """Bands, a grid or a weave."""
    x, y = turned_axes(rng, side)
    waves, edge = 2 * np.pi * log_uniform(rng, 3, side / 2.5), rng.uniform(-1, 0.9)
    bands = [np.sin(waves * axis + rng.uniform(0, 7)) for axis in (x, y)]
    pattern = (bands[0], np.maximum(*bands), bands[0] * bands[1])[rng.integers(3)]
    return standardised(np.tanh(log_uniform(rng, 0.5, 20) * (pattern - edge)))


def streaks(rng: Generator, side: int) -> Floats:
    """Noise that is drawn out in one direction."""
    size = round(log_uniform(rng, 8, 1.5 * side)), round(log_uniform(rng, 2, 16))
    noise = rng.standard_normal(size, np.float32)
    x, y = turned_axes(rng, side)
    return standardised(
        cv2.remap(noise, x * size[1], y * size[0], cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)
    )


def wood(rng: Generator, side: int) -> Floats:
    x, y = turned_axes(rng, side)
    across = np.hypot(x - rng.normal(0.5), (y - 0.5) * rng.random()) if rng.random() < 0.5 else x
    across = across + clouds(rng, side, rng.uniform(2, 12)) * log_uniform(rng, 0.003, 0.08)
    phase = across * log_uniform(rng, 3, 30)
    rings = np.sin(2 * np.pi * phase) if rng.random() < 0.6 else (phase % 1) ** rng.uniform(1, 4)
    return standardised(standardised(rings) + streaks(rng, side) * rng.uniform(0, 0.8))


def bricks(rng: Generator, side: int) -> Floats:
    x, y = turned_axes(rng, side)
    rows, length = log_uniform(rng, 2, 14), rng.uniform(1, 3)
    y = y * rows + rng.random()
    x = x * rows / length + np.floor(y) * rng.choice([0, 0.5, 0.5]) + rng.random()
    mortar = np.minimum(y % 1, x % 1 * length) < rng.uniform(0.05, 0.25)
    shades = rng.normal(0, rng.uniform(0, 0.3), 97)[(13 * np.floor(y) + x // 1).astype(int) % 97]
    return standardised(np.where(mortar, rng.choice([-1, 1]), shades))


def marble(rng: Generator, side: int) -> Floats:
    """Noise of several grains, plain or with veins."""
    noise = standardised(
        np.sum([clouds(rng, side, cells) * rng.random() ** 2 for cells in (4, 10, 24, 56)], 0)
    )
    return standardised((noise, np.abs(noise) ** 0.5, np.tanh(5 * noise))[rng.integers(3)])


def scribbles(rng: Generator, side: int) -> Floats:
    return standardised(drawing(rng, side) + drawing(rng, side))


TEXTURES: list[Callable[[Generator, int], Floats]] = [
    stripes,
    streaks,
    wood,
    bricks,
    marble,
    scribbles,
]


def texture(rng: Generator, side: int) -> Floats:
    """Of mean 0 and deviation 1."""
    return TEXTURES[rng.integers(len(TEXTURES))](rng, side)
