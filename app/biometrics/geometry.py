"""Cutting rotated, scaled windows out of an image."""

import cmath
import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from app.biometrics.image import Floats, Pixels
from app.biometrics.parameters import DETECTION


@dataclass(frozen=True)
class Window:
    """A rectangle laid on an image. Coordinates are (x, y), with 0 at the first pixel's edge."""

    centre: Floats  # in the image
    angle: float  # radians from the image's x axis to the window's, clockwise on screen
    step: float  # image pixels per window pixel
    size: tuple[int, int]  # width and height, in window pixels

    # Points are complex numbers (x + iy) here. For a few points, that is far faster than numpy.
    def _origin_and_pose(self) -> tuple[complex, complex]:
        """The window's point p is at `origin + p * pose` in the image."""
        pose = cmath.rect(self.step, self.angle)
        return complex(*self.centre.tolist()) - pose * complex(*self.size) / 2, pose

    def _corners(self) -> list[complex]:
        (origin, pose), (width, height) = self._origin_and_pose(), self.size
        return [origin + pose * corner for corner in (0, width, width + height * 1j, height * 1j)]

    @property
    def outline(self) -> Floats:
        """Its corners in the image, clockwise from the top left."""
        return np.array([(corner.real, corner.imag) for corner in self._corners()], np.float32)

    def to_image(self, points: Floats) -> Floats:
        origin, pose = self._origin_and_pose()
        return _transform_points(points, pose, origin)

    def from_image(self, points: Floats) -> Floats:
        origin, pose = self._origin_and_pose()
        return _transform_points(points, 1 / pose, -origin / pose)

    def around(self, points: Floats) -> tuple[Floats, float]:
        """The centre and the longer side, in the image, of the box around points of the window."""
        rows = points.T[:2].copy()
        (left, top), (right, bottom) = rows.min(1).tolist(), rows.max(1).tolist()
        centre = np.array([(left + right) / 2, (top + bottom) / 2], np.float32)
        return self.to_image(centre), max(right - left, bottom - top) * self.step

    def cut(self, image: Pixels, border: int = cv2.BORDER_REPLICATE) -> Pixels:
        """Resample the window. The image is first halved as often as needed, to avoid aliasing."""
        (origin, pose), (height, width) = self._origin_and_pose(), image.shape[:2]
        halvings = max(1, min(int(self.step + 0.25), height, width)).bit_length() - 1
        if (factor := 2**halvings) > 1:
            corners = self._corners()
            across = _covering_blocks([corner.real for corner in corners], factor, width)
            down = _covering_blocks([corner.imag for corner in corners], factor, height)
            image, origin = image[down, across], origin - complex(across.start, down.start)
            for _ in range(halvings):  # OpenCV shrinks by 2 far faster than by other factors
                image = cast(Pixels, cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA))
        first, pose = (origin + pose * (0.5 + 0.5j)) / factor - (0.5 + 0.5j), pose / factor
        matrix = np.array([[pose.real, -pose.imag, first.real], [pose.imag, pose.real, first.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cast(Pixels, cv2.warpAffine(image, matrix, self.size, None, flags, border))

    def is_like(self, other: "Window") -> bool:
        """Whether a landmark network would see much the same in both."""
        pairs = zip(self._corners(), other._corners(), strict=True)
        distance = max(abs(a - b) for a, b in pairs)
        return distance < DETECTION.similar_window_distance * self.step * self.size[0]


def _transform_points(points: Floats, pose: complex, shift: complex) -> Floats:
    """Rotate and scale (n, 2) points by `pose`, then shift them."""
    as_complex = np.ascontiguousarray(points, np.float32).view(np.complex64)
    return (as_complex * pose + shift).view(np.float32)


def _covering_blocks(coordinates: list[float], size: int, length: int) -> slice:
    """A range of whole blocks that covers the coordinates with a margin, within the image."""
    first = min(max(int(min(coordinates) // size) - 1, 0), length // size - 1)
    last = min(max(int(max(coordinates) // size) + 2, first + 1), length // size)
    return slice(first * size, last * size)


def whole_image_window(image: Pixels, size: tuple[int, int], zoom: float = 1.0) -> Window:
    """The upright window that just holds the image; a `zoom` under 1 leaves room around it."""
    height, width = image.shape[:2]
    step = max(width / size[0], height / size[1]) / zoom
    return Window(np.array([width / 2, height / 2], np.float32), 0.0, step, size)


def direction(start: Floats, end: Floats) -> float:
    """The angle of the line from `start` to `end`, as `Window.angle` counts it."""
    return math.atan2(end[1] - start[1], end[0] - start[0])


def inside(image: Pixels, points: Floats) -> bool:
    height, width = image.shape[:2]
    return all(0 <= x <= width and 0 <= y <= height for x, y in points.tolist())


def grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cast(Pixels, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
