"""Simulated presentations. Each is a camera, which gives a frame for the door's prompt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, repeat

import cv2
import numpy as np

from app.biometrics.geometry import Window
from app.biometrics.image import Pixels
from app.biometrics.liveness.prompts import MOVEMENTS, Prompt
from app.biometrics.liveness.tracker import Observation
from app.biometrics.mediapipe.network import Network
from app.biometrics.region import Modality

Camera = Callable[[Prompt], Pixels]
Angles = tuple[int, int]  # yaw and pitch in degrees, positive to the person's left and up

FRAME_S = 0.1
REACTION_FRAMES = 4  # from a new prompt to the start of the movement
COMFORTABLE_DEGREES, PATIENCE_FRAMES = 30, 12
WOBBLE_DEGREES = 12
FRAME_PX = 480
DIRECTIONS = {
    Prompt.TURN_LEFT: (1, 0),
    Prompt.TURN_RIGHT: (-1, 0),
    Prompt.LOOK_UP: (0, 1),
    Prompt.LOOK_DOWN: (0, -1),
}
# Points of the face mesh: along the jaw, and back over the cheeks and the nose.
MASK_OUTLINE = [234, 132, 172, 150, 176, 152, 400, 379, 397, 361, 454, 347, 197, 118]
MASK_COLOURS = [(150, 190, 230), (240, 240, 240), (25, 25, 30)]


def reacting(camera: Camera) -> Camera:
    """The camera of somebody who needs a moment to read each prompt."""
    prompts: list[Prompt] = []

    def delayed(prompt: Prompt) -> Pixels:
        prompts.append(prompt)
        return camera(prompts[max(0, len(prompts) - 1 - REACTION_FRAMES)])

    return delayed


def playing(frames: Sequence[Pixels]) -> Camera:
    """A video that ignores the prompts. It plays forwards and backwards for ever."""
    loop: Iterator[Pixels] = chain.from_iterable(repeat([*frames, *reversed(frames)]))
    return lambda _: next(loop)


def recording(camera: Camera, prompts: Sequence[Prompt], frames_each: int) -> Camera:
    """A video of somebody who answered these prompts. It ignores the door's."""
    script = chain(*(repeat(prompt, frames_each) for prompt in prompts), repeat(prompts[-1]))
    return lambda _: camera(next(script))


def stepping(pictures: Mapping[Angles, Callable[[], Pixels]]) -> Camera:
    """A head that turns as prompted, to the next photographed pose in each frame.

    It stops at a comfortable angle, and turns further if the prompt stays.
    """
    axes = [sorted({angles[axis] for angles in pictures}) for axis in (0, 1)]
    pose, prompts = (0, 0), list[Prompt]()

    def camera(prompt: Prompt) -> Pixels:
        nonlocal pose
        prompts.append(prompt)
        has_stayed = prompts[-PATIENCE_FRAMES:] == [prompt] * PATIENCE_FRAMES
        reach = 90 if has_stayed else COMFORTABLE_DEGREES
        aims = (reach * direction for direction in DIRECTIONS.get(prompt, (0, 0)))
        yaw, pitch = map(_next_angle, axes, pose, aims)
        pose = (yaw, pitch) if (yaw, pitch) in pictures else pose
        return pictures[pose]()

    return camera


def _next_angle(angles: list[int], angle: int, aim: int) -> int:
    on_the_way = [other for other in angles if angle < other <= aim or aim <= other < angle]
    return min(on_the_way, key=lambda other: abs(other - angle), default=angle)


def swinging(picture: Pixels, size_px: float, max_degrees: float, bend: float) -> Camera:
    """A print that is curved and swung as the prompts ask. `size_px` is its subject's size."""
    angles, bends = np.zeros(2), np.array([bend, 0.0])
    # A hand's signs have no direction, so each is tried with one of a head's.
    signs = zip(MOVEMENTS[Modality.PALM], reversed(DIRECTIONS.values()), strict=False)
    aims = {**dict.fromkeys(Prompt, (0, 0)), **dict(signs), **DIRECTIONS}
    frame_of = cache(partial(swung, picture))

    def camera(prompt: Prompt) -> Pixels:
        nonlocal angles, bends
        aim = aims[prompt]
        angles = angles + (np.multiply(aim, max_degrees) - angles).clip(-10, 10)
        bends = (bends + bend * np.abs(aim)) / 2 if any(aim) else bends / 2
        return frame_of(*angles.tolist(), *(bends.round(2) / size_px).tolist())

    return camera


def wobbling(camera: Camera, seed: int) -> Camera:
    """Pictures that are held in a hand, and so never lie quite still."""
    random = np.random.default_rng(seed)

    def held(prompt: Prompt) -> Pixels:
        yaw, pitch = random.uniform(-WOBBLE_DEGREES, WOBBLE_DEGREES, 2)
        return swung(camera(prompt), yaw, pitch, 0, 0)

    return held


def swung(picture: Pixels, yaw: float, pitch: float, bend_x: float, bend_y: float) -> Pixels:
    """The picture on the surface z = bend_x * x² + bend_y * y², turned about its middle."""
    height, width = picture.shape[:2]
    focal_px, rotation = 1.2 * width, cv2.Rodrigues(np.radians([-pitch, -yaw, 0.0]))[0]
    across, down = (np.linspace(-side / 2, side / 2, side // 4) for side in (width, height))
    columns, rows = np.meshgrid(across, down)
    rays = np.stack([columns, rows, np.full_like(rows, focal_px)], -1) @ rotation
    eye, bends = rotation.T @ [0, 0, -focal_px], np.array([bend_x, bend_y])
    # Each ray meets the surface where a * t² + b * t + c = 0.
    a = rays[..., :2] ** 2 @ bends
    b = 2 * rays[..., :2] @ (bends * eye[:2]) - rays[..., 2]
    c = eye[:2] ** 2 @ bends - eye[2]
    discriminant = b * b - 4 * a * c
    distance = 2 * c / (np.sqrt(discriminant.clip(0)) - b)
    places = eye[:2] + distance[..., None] * rays[..., :2] + (width / 2, height / 2)
    places[discriminant < 0] = -width
    places = cv2.resize(places.astype(np.float32), (width, height))
    return np.asarray(cv2.remap(picture, places, None, cv2.INTER_LINEAR), np.uint8)


def centred(picture: Pixels, subject: Observation, size_px: float) -> Pixels:
    """With its subject upright, in the middle and of this size, as a careful attacker holds it."""
    size = FRAME_PX, FRAME_PX
    return Window(subject.centre, subject.window.angle, subject.size / size_px, size).cut(picture)


def masked(picture: Pixels, subject: Observation, mesh: Network, colour: int) -> Pixels:
    """With a mask drawn from the bridge of the nose to the chin."""
    points = mesh(picture, subject.window)[0].reshape(-1, 3)[MASK_OUTLINE, :2]
    outline = subject.window.to_image(points).round().astype(np.int32)
    fill = MASK_COLOURS[colour % len(MASK_COLOURS)]
    return np.asarray(cv2.fillPoly(picture.copy(), [outline], fill, cv2.LINE_AA), np.uint8)
