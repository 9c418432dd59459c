"""Generated visitors who obey a door. Each is a camera: given the prompt, it returns a frame."""

from functools import cache
from itertools import count

import cv2
import numpy as np
from scipy.interpolate import griddata

from app.biometrics.geometry import direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.periocular.face import FaceFinder
from app.evaluation.synthetic import hand, retake
from app.settings import Settings
from scripts.portraits import face

SHOTS = count(1000)
SIGNS = {"fist": (1, 1, 1, 1), "one_finger": (1, 1, 1, 0), "two_fingers": (1, 1, 0, 0)}
TURNS = {"turn_left": (42, 0), "turn_right": (-42, 0), "look_up": (0, 42), "look_down": (0, -42)}
SIDE_PX, PIVOT_X, PIVOT_Y = 640, 320, 290


class Hand:
    """Each frame moves its fingers by `step` of the way. A step of 1 is a swap of pictures."""

    def __init__(self, person: int, step: float = 0.5) -> None:
        self.person, self.step, self.folds = person, step, np.zeros(4)

    def __call__(self, prompt: str) -> Pixels:
        self.folds += (SIGNS.get(prompt, 0) - self.folds).clip(-self.step, self.step)
        return hand(self.person, next(SHOTS), folds=self.folds.tolist())


class Head:
    """A portrait that was given depth. Each frame turns it by `step` degrees."""

    def __init__(self, person: int, step: float = 14) -> None:
        self.person, self.step, self.angles = person, step, np.zeros(2)

    def __call__(self, prompt: str) -> Pixels:
        self.angles += (TURNS.get(prompt, 0) - self.angles).clip(-self.step, self.step)
        return retake(turned(self.person, *self.angles.tolist()), [next(SHOTS)])


@cache
def turned(person: int, yaw: float, pitch: float) -> Pixels:
    """Each pixel moves by its depth, and nearer pixels hide those behind them."""
    portrait, depth = _with_depth(person)
    grid: np.ndarray = np.indices(depth.shape, np.float32) / 2
    rows, columns = grid
    x, z = _rotated(columns - PIVOT_X, depth, yaw)
    y, z = _rotated(rows - PIVOT_Y, z, -pitch)
    order = z.ravel().argsort()
    places = np.stack([y + PIVOT_Y, x + PIVOT_X]).reshape(2, -1)[:, order]
    frame = cv2.resize(portrait, (SIDE_PX, SIDE_PX))
    frame[tuple(places.round().astype(int).clip(0, SIDE_PX - 1))] = portrait.reshape(-1, 3)[order]
    return np.asarray(cv2.medianBlur(frame, 3), np.uint8)


def _rotated(along: Floats, depth: Floats, degrees: float) -> tuple[Floats, Floats]:
    points = (along + 1j * depth) * np.exp(-1j * np.radians(degrees))
    return points.real, points.imag


@cache
def _with_depth(person: int) -> tuple[Pixels, Floats]:
    """The portrait at twice the frame's size, and the face mesh's height at each of its pixels."""
    portrait = np.pad(face(person), ((64, 64), (64, 64), (0, 0)), "edge")
    finder = FaceFinder(Settings().model_dir)
    box = finder.searches[0].detector(portrait)[0]
    window = finder.mesh_window(box.centre, direction(*box.keypoints[:2]), box.side)
    mesh = finder.mesh(portrait, window)[0].reshape(-1, 3)
    heights = (mesh[:, 2].max() - mesh[:, 2]) * window.step
    border = [(x, y) for x in (130, 320, 510) for y in (60, 320, 560) if (x, y) != (320, 320)]
    points = np.vstack([window.to_image(mesh[:, :2]), border]) / 2
    grid = tuple(np.indices((SIDE_PX // 2,) * 2)[::-1])
    depth = griddata(points, np.pad(heights, (0, len(border))), grid, fill_value=0)
    large, large_depth = (cv2.resize(layer, (2 * SIDE_PX,) * 2) for layer in (portrait, depth))
    return np.asarray(large, np.uint8), np.asarray(large_depth, np.float32)
