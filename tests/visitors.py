"""Generated visitors. Each is a camera: given the door's prompt, it returns the next frame."""

from functools import cache
from itertools import count

import cv2
import numpy as np
from scipy.interpolate import griddata

from app.biometrics.geometry import direction
from app.biometrics.periocular.face import FaceFinder
from app.settings import Settings
from tests.photos import encode, face, hand, retake

SHOTS = count(1000)
SIGNS = {"fist": (1, 1, 1, 1), "one_finger": (1, 1, 1, 0), "two_fingers": (1, 1, 0, 0)}
TURNS = {"turn_left": (42, 0), "turn_right": (-42, 0), "look_up": (0, 42), "look_down": (0, -42)}


def nobody(prompt=None):
    return retake(np.full((640, 640, 3), (40, 48, 60), np.uint8), [next(SHOTS)])


class Hand:
    """A hand that obeys. Each frame moves its fingers by `step` of the way; 1 is a swap."""

    def __init__(self, person, step=0.5):
        self.person, self.step, self.folds = person, step, np.zeros(4)

    def __call__(self, prompt):
        self.folds += (SIGNS.get(prompt, 0) - self.folds).clip(-self.step, self.step)
        return hand(self.person, next(SHOTS), folds=self.folds.tolist())


class Head:
    """A portrait, given depth, that obeys. Each frame turns it by `step` degrees."""

    def __init__(self, person, step=14):
        self.person, self.step, self.angles = person, step, np.zeros(2)

    def __call__(self, prompt):
        self.angles += (TURNS.get(prompt, 0) - self.angles).clip(-self.step, self.step)
        return retake(turned(self.person, *self.angles), [next(SHOTS)])


def still(picture):
    """A picture that is held up, and wobbles."""
    return lambda prompt: retake(picture, [next(SHOTS)])


@cache
def turned(person, yaw, pitch):
    """In 640x640. Each pixel moves by its depth, and nearer pixels hide those behind them."""
    portrait, depth = _with_depth(person)
    y, x = np.indices(depth.shape, np.float32) / 2 - np.array([290, 320])[:, None, None]
    (cos_yaw, cos_pitch), (sin_yaw, sin_pitch) = (
        f(np.radians([yaw, pitch])) for f in (np.cos, np.sin)
    )
    x, z = x * cos_yaw + depth * sin_yaw, depth * cos_yaw - x * sin_yaw
    y, z = y * cos_pitch - z * sin_pitch, z * cos_pitch + y * sin_pitch
    order = z.ravel().argsort()
    rows, columns = (
        (axis.ravel()[order] + shift).round().astype(int).clip(0, 639)
        for axis, shift in ((y, 290), (x, 320))
    )
    frame = cv2.resize(portrait, (640, 640))
    frame[rows, columns] = portrait.reshape(-1, 3)[order]
    return cv2.medianBlur(frame, 3)


@cache
def _with_depth(person):
    """The portrait at 1280x1280, and the face mesh's depth at each of its pixels."""
    portrait = cv2.copyMakeBorder(face(person), 64, 64, 64, 64, cv2.BORDER_REPLICATE)
    finder = FaceFinder(Settings().model_dir)
    box = finder.searches[0].detector(portrait)[0]
    window = finder.mesh_window(box.centre, direction(*box.keypoints[:2]), box.side)
    mesh = finder.mesh(portrait, window)[0].reshape(-1, 3)
    heights = (mesh[:, 2].max() - mesh[:, 2]) * window.step
    border = [(x, y) for x in (130, 320, 510) for y in (60, 320, 560) if (x, y) != (320, 320)]
    points = np.vstack([window.to_image(mesh[:, :2]), border]) / 2
    grid = tuple(np.indices((320, 320))[::-1])
    depth = griddata(points, np.r_[heights, np.zeros(8)], grid, fill_value=0).astype(np.float32)
    return cv2.resize(portrait, (1280, 1280)), cv2.resize(depth, (1280, 1280))


def attempt(door, camera, frames=150, **body):
    """Run an attempt over HTTP. Returns the last answer, with all its `prompts` and `advices`."""
    answer = door.ok("POST", "attempts", **body)
    url, prompts, advices = f"/v1/attempts/{answer['id']}/frames", [], []
    for _ in range(frames):
        if answer["prompt"] not in prompts[-1:]:
            prompts.append(answer["prompt"])
        answer = send_frame(door, url, camera(answer["prompt"])).raise_for_status().json()
        advices.append(answer["advice"] and answer["advice"]["code"])
        if answer["state"] == "done":
            break
    return {**answer, "prompts": prompts, "advices": advices, "url": url}


def send_frame(door, url, frame):
    files = {"frame": ("frame", frame if isinstance(frame, bytes) else encode(frame))}
    return door.http.post(url, files=files, headers=door.headers)
