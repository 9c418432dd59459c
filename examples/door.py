"""A door reader for a Raspberry Pi, with a camera, and a relay that releases the lock.

    pip install ./client opencv-python-headless gpiozero
    LINTEL_URL=https://lintel.example LINTEL_KEY=... python door.py --camera 0 --pin 17

It opens the door only on `access: granted`, so the door stays shut when the server cannot be
reached. Leaving the building must never depend on this program: use a push bar or a plain handle.
"""

import argparse
import logging
import os
import time
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import cv2
import numpy as np

from lintel_client import Lintel, LintelError, UnusablePhoto

log = logging.getLogger("door")

STEADY_LEVELS = 3  # mean change between two frames, in grey levels
NEW_SCENE_LEVELS = 5  # mean change from the last frame that was sent
ANSWER_S = 3  # a slower answer does not open the door, because the person may have left
RETRY_S = 3  # wait before sending an unchanged scene again, if somebody was in it


class Relay(Protocol):
    def on(self) -> None: ...

    def off(self) -> None: ...


def frames(source: int | str) -> Iterator[np.ndarray]:
    """Yield frames from a camera, given by its number, or from a video file."""
    camera = cv2.VideoCapture(source)
    # A larger buffer would return old frames, from before the door opened.
    camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    try:
        while (read := camera.read())[0]:
            yield read[1]
    finally:
        camera.release()


def guard(
    lintel: Lintel, video: Iterable[np.ndarray], relay: Relay, modality: str, open_s: float = 4
) -> None:
    previous = last_sent = np.full((24, 32, 3), np.inf)
    retry_at = 0.0
    for frame in video:
        thumbnail = cv2.resize(frame, (32, 24), interpolation=cv2.INTER_AREA).astype(float)
        steady, previous = np.abs(thumbnail - previous).mean() < STEADY_LEVELS, thumbnail
        is_new = np.abs(thumbnail - last_sent).mean() > NEW_SCENE_LEVELS
        if not (steady and (is_new or time.monotonic() > retry_at)):
            continue
        last_sent, asked_at = thumbnail, time.monotonic()
        retry_at = asked_at + RETRY_S
        photo: dict[str, Any] = {modality: cv2.imencode(".jpg", frame)[1].tobytes()}
        try:
            answer = lintel.identify(**photo)
        except LintelError as error:
            log.info("Shut: %s", error.detail)
            if isinstance(error, UnusablePhoto) and error.code in ("no_hand", "no_face"):
                retry_at = np.inf
            continue
        log.info("%s", answer.get("access_reason", "Shut: that is not a door's key"))
        if answer.get("access") == "granted" and time.monotonic() - asked_at < ANSWER_S:
            try:
                relay.on()
                time.sleep(open_s)
            finally:
                relay.off()


def main() -> None:
    from gpiozero import OutputDevice

    parser = argparse.ArgumentParser(description="A door reader.")
    parser.add_argument("--camera", default="0", help="a camera's number, or a video file")
    parser.add_argument("--pin", type=int, default=17, help="the relay's GPIO")
    parser.add_argument(
        "--active-low", action="store_true", help="the relay turns on at a low level (common)"
    )
    parser.add_argument("--modality", choices=["palm", "periocular"], default="palm")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    source = int(options.camera) if options.camera.isdigit() else options.camera
    url, key = os.environ["LINTEL_URL"], os.environ["LINTEL_KEY"]
    with (
        OutputDevice(options.pin, active_high=not options.active_low) as relay,
        Lintel(url, key, timeout_s=ANSWER_S, retries=0) as lintel,
    ):
        guard(lintel, frames(source), relay, options.modality)
    raise SystemExit("The camera has stopped.")


if __name__ == "__main__":
    main()
