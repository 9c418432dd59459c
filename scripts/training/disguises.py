"""Masks, sunglasses and shadows, drawn on a photo whose eyes are known."""

import cv2
import numpy as np
from numpy.random import Generator

from app.biometrics.geometry import Window
from app.biometrics.image import Pixels
from app.biometrics.periocular.eyes import Eyes


def _fill(image: Pixels, eyes: Eyes, outline: np.ndarray, colour: np.ndarray) -> None:
    """`outline` is in eye spacings, from the point between the eyes."""
    points = Window(eyes.above(0), eyes.angle, eyes.spacing, (0, 0)).to_image(outline)
    cv2.fillPoly(image, [(points * 16).astype(np.int32)], colour.tolist(), cv2.LINE_AA, shift=4)


def draw_mask(image: Pixels, eyes: Eyes, rng: Generator) -> Pixels:
    """Cover the face from the bridge of the nose to under the chin."""
    nose = rng.uniform(0.15, 0.45)
    cheek = nose + rng.uniform(0.1, 0.3)
    half = np.array([(0.1, nose), (0.5, cheek - 0.05), (1.12, cheek), (0.95, 1.5), (0.3, 2.05)])
    colour = np.clip(rng.uniform(0, 255) + rng.normal(0, 35, 3), 0, 255)
    image = image.copy()
    _fill(image, eyes, np.vstack([half, half[::-1] * (-1, 1)]), colour)
    return image


def draw_sunglasses(image: Pixels, eyes: Eyes, rng: Generator) -> Pixels:
    """Dark lenses of any shape from round to square, with a few reflections."""
    turn = np.linspace(0, 2 * np.pi, 24)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    lens = np.sign(circle) * np.abs(circle) ** rng.uniform(0.5, 1)
    lens = lens * rng.uniform((0.36, 0.2), (0.5, 0.4)) + (0, rng.uniform(0, 0.1))
    tint = np.clip(rng.uniform(0, 50) + rng.normal(0, 10, 3), 0, 255)
    drawn = image.copy()
    _fill(drawn, eyes, lens * (1.6, rng.uniform(0.1, 0.25)) - (0, 0.1), tint)
    for side in (-0.52, 0.52):
        _fill(drawn, eyes, lens + (side, 0), tint)
        for _ in range(rng.integers(3)):
            glint = circle * rng.uniform(0.02, 0.16, 2) + rng.uniform(-0.15, 0.15, 2) + (side, 0)
            _fill(drawn, eyes, glint, tint + rng.uniform(10, 120))
    opacity = min(1, rng.uniform(0.88, 1.05))
    return np.asarray(cv2.addWeighted(drawn, opacity, image, 1 - opacity, 0))


def draw_shadow(image: Pixels, eyes: Eyes, rng: Generator) -> Pixels:
    """Eye sockets darkened by a ceiling light, which must not be mistaken for sunglasses."""
    y, x = np.ogrid[: image.shape[0], : image.shape[1]]
    wide, tall = rng.uniform((0.3, 0.15), (0.5, 0.3)) * eyes.spacing
    sockets = [
        np.exp(-(((x - a) / wide) ** 4)) * np.exp(-(((y - b) / tall) ** 2)) for a, b in eyes.centres
    ]
    light = 1 - rng.uniform(0.3, 0.85) * np.maximum(*sockets)
    return np.asarray(image * light.astype(np.float32)[..., None], np.uint8)
