"""Cutting rotated, scaled windows out of an image."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from app.biometrics.image import Floats, Pixels

CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]], np.float32)
ALIKE_WINDOWS = 0.2  # of the side: the furthest that a corner may lie from the other's


@dataclass(frozen=True)
class Window:
    """A rectangle laid on an image. Coordinates are (x, y), with 0 at the first pixel's edge."""

    centre: Floats  # in the image
    angle: float  # radians from the image's x axis to the window's, clockwise on screen
    step: float  # image pixels per window pixel
    size: tuple[int, int]  # width and height, in window pixels

    @cached_property
    def axes(self) -> Floats:
        """Rows: where one window pixel to the right, and one down, lead in the image."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]], np.float32) * np.float32(self.step)

    @property
    def outline(self) -> Floats:
        """Its corners in the image, clockwise from the top left."""
        return cast(Floats, CORNERS * np.array(self.size, np.float32) @ self.axes + self.centre)

    def to_image(self, points: Floats) -> Floats:
        return cast(
            Floats, (points - np.array(self.size, np.float32) / 2) @ self.axes + self.centre
        )

    def from_image(self, points: Floats) -> Floats:
        offsets = (points - self.centre) @ self.axes.T / np.float32(self.step**2)
        return cast(Floats, offsets + np.array(self.size, np.float32) / 2)

    def cut(self, image: Pixels, border: int = cv2.BORDER_REPLICATE) -> Pixels:
        """Resample the window. Averaging by halves comes first, so that it does not alias."""
        outline = self.outline
        halvings = max(1, min(int(self.step + 0.25), *image.shape[:2])).bit_length() - 1
        factor = 2**halvings
        origin = np.zeros(2, int)
        if factor > 1:
            blocks = np.array(image.shape[1::-1]) // factor
            first = np.clip(outline.min(0) // factor - 1, 0, blocks - 1).astype(int)
            last = np.clip(outline.max(0) // factor + 2, first + 1, blocks).astype(int)
            origin, (right, bottom) = first * factor, last * factor
            image = image[origin[1] : bottom, origin[0] : right]
            for _ in range(halvings):  # OpenCV halves many times faster than it takes a third
                image = cast(Pixels, cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA))
        first_pixel = (outline[0] + self.axes.sum(0) / 2 - origin) / factor - 0.5
        matrix = np.column_stack([self.axes.T / factor, first_pixel])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cast(Pixels, cv2.warpAffine(image, matrix, self.size, None, flags, border))


def is_like(one: Window, other: Window) -> bool:
    """Whether a landmark network would see much the same in both."""
    moved = np.linalg.norm(one.outline - other.outline, axis=1).max()
    return bool(moved < ALIKE_WINDOWS * one.step * one.size[0])


def whole(image: Pixels, size: tuple[int, int], zoom: float = 1.0) -> Window:
    """The upright window that just holds the image; a `zoom` under 1 leaves room around it."""
    centre = np.array(image.shape[1::-1], np.float32) / np.float32(2)
    return Window(centre, 0.0, 2 * float((centre / size).max()) / zoom, size)


def direction(start: Floats, end: Floats) -> float:
    """The angle of the line from `start` to `end`, as `Window.angle` counts it."""
    return math.atan2(end[1] - start[1], end[0] - start[0])


def inside(image: Pixels, points: Floats) -> bool:
    return bool(((points >= 0) & (points <= image.shape[1::-1])).all())


def grey(image: Pixels) -> Pixels:
    return cast(Pixels, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
