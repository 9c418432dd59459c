"""Cameras for attempts, and running one over HTTP."""

import numpy as np

from scripts.visitors import SHOTS, SIGNS, TURNS, Hand, Head, turned
from tests.photos import encode, retake

__all__ = ["SHOTS", "SIGNS", "TURNS", "Hand", "Head", "turned"]


def nobody(prompt=None):
    return retake(np.full((640, 640, 3), (40, 48, 60), np.uint8), [next(SHOTS)])


def still(picture):
    """A picture that is held up, and wobbles."""
    return lambda prompt: retake(picture, [next(SHOTS)])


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
