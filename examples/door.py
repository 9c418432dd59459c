"""A door reader for a Raspberry Pi, with a camera, and a relay that releases the lock.

    pip install ./client opencv-python-headless gpiozero
    export LINTEL_URL=https://lintel.example
    export LINTEL_KEY=$(python door.py --pair 7KQ2-M9XD-4HTA)     # once; keep the key
    python door.py --camera 0 --pin 17

It prints each prompt, and reads badges as lines of standard input. It opens the door only on
`access: granted`, so the door stays shut when the server cannot be reached. Leaving the building
must never depend on this program: use a push bar or a plain handle.
"""

import argparse
import logging
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from threading import Thread

import cv2

from lintel_client import Guidance, Lintel, LintelError, Modality, Verdict

log = logging.getLogger("door")

FRAME_S = 0.1
ANSWER_S = 3  # a slower answer does not open the door, because the person may have left
OPEN_S = 4
RETRY_S = 2
HEARTBEAT_S = 5
BADGE_WAIT_S = 15  # for a badge's holder to appear
NEXT_PERSON_S = 3  # after a verdict, its person is gone once they have not been seen for this long


class CameraStopped(Exception):
    pass


def camera_frames(source: int | str) -> Iterator[bytes]:
    """Yield ten JPEGs a second from a camera, given by its number, or from a video file."""
    camera = cv2.VideoCapture(source)
    camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # a larger buffer would return old frames
    try:
        while (read := camera.read())[0]:
            next_at = time.monotonic() + FRAME_S
            yield cv2.imencode(".jpg", read[1])[1].tobytes()
            time.sleep(max(0, next_at - time.monotonic()))
    finally:
        camera.release()
    raise CameraStopped


@dataclass
class Reader:
    lintel: Lintel
    frames: Iterator[bytes]
    unlock: Callable[[], object]  # it must return at once, and lock the door again by itself
    show: Callable[[str], object] = print  # give it your display or speaker
    modality: Modality | None = "palm"
    badges: deque[str] = field(default_factory=deque)  # append each badge that is read

    _shown: str = ""
    _is_present: bool = False
    _frame_taken_at: float = 0
    _last_person_at: float = -NEXT_PERSON_S  # when the last verdict's person was last in view

    def run(self) -> None:
        while True:
            try:
                self._serve()
            except LintelError as error:
                log.warning("The door stays shut: %s", error.detail)
                self._show("out_of_service")
                self.badges.clear()
                if self._is_present:  # the lost answer may have been their verdict
                    self._last_person_at = self._frame_taken_at
                self._wait(error.retry_after_s or RETRY_S)

    def _serve(self) -> None:
        if not self.badges and self.lintel.own_door()["mode"] == "badge_and_biometric":
            self._show("show_badge")
            self._wait(HEARTBEAT_S)
            self._frame_taken_at = time.monotonic()
            return
        badge = self.badges.popleft() if self.badges else None
        # One visit is one decision, and nobody is judged against the next person's badge.
        after_verdict = self._frame_taken_at - self._last_person_at < NEXT_PERSON_S
        verdict = self.lintel.run_attempt(
            self._frames_of_turn(badge),
            self._on_prompt,
            modality=self.modality,
            badge=badge,
            after_verdict=after_verdict,
        )
        if verdict and verdict["access_reason"] != "timed_out":
            self._on_verdict(verdict)

    def _frames_of_turn(self, badge: str | None) -> Iterator[bytes]:
        """Until somebody's turn begins, they end if another badge is read or this one is old."""
        expires_at, queued = time.monotonic() + BADGE_WAIT_S, set(self.badges)
        for frame in self.frames:
            self._frame_taken_at = now = time.monotonic()
            if badge and badge in self.badges:  # many readers report one badge twice
                self.badges.remove(badge)
            has_new_badge, is_expired = set(self.badges) - queued, badge and now > expires_at
            if not self._is_present and (has_new_badge or is_expired):
                return
            yield frame
            if self._shown == "step_back":
                self._last_person_at = time.monotonic()

    def _on_prompt(self, guidance: Guidance) -> None:
        self._is_present = guidance["present"]
        self._show(guidance["prompt"])
        if guidance["advice"] and guidance["present"]:
            self.show(guidance["advice"]["code"])

    def _on_verdict(self, verdict: Verdict) -> None:
        self._last_person_at = time.monotonic()
        if verdict["access"] == "granted" and time.monotonic() - self._frame_taken_at < ANSWER_S:
            self.unlock()
        self._show(verdict["access_reason"])

    def _show(self, code: str) -> None:
        if code != self._shown:
            self.show(code)
        self._shown = code

    def _wait(self, seconds: float) -> None:
        """Until a badge is read. Frames are taken and dropped, so that the next one is new."""
        until = time.monotonic() + seconds
        while not self.badges and time.monotonic() < until:
            next(self.frames)


def main() -> None:
    parser = argparse.ArgumentParser(description="A door reader.")
    parser.add_argument("--pair", metavar="CODE", help="print a key for this pairing code, and end")
    parser.add_argument("--camera", default="0", help="a camera's number, or a video file")
    parser.add_argument("--pin", type=int, default=17, help="the relay's GPIO")
    parser.add_argument(
        "--active-low", action="store_true", help="the relay turns on at a low level (common)"
    )
    parser.add_argument("--modality", choices=["palm", "periocular", "either"], default="palm")
    options, url = parser.parse_args(), os.environ["LINTEL_URL"]
    if options.pair:
        print(Lintel.pair(url, options.pair)["key"])
        return

    from gpiozero import DigitalOutputDevice

    logging.basicConfig(format="%(asctime)s %(message)s")
    frames = camera_frames(int(options.camera) if options.camera.isdigit() else options.camera)
    with (
        DigitalOutputDevice(options.pin, active_high=not options.active_low) as relay,
        Lintel(url, os.environ["LINTEL_KEY"], timeout_s=ANSWER_S, retries=0) as lintel,
    ):
        unlock = partial(relay.blink, on_time=OPEN_S, off_time=0, n=1)
        modality = None if options.modality == "either" else options.modality
        reader = Reader(lintel, frames, unlock, modality=modality)
        badges = filter(None, map(str.strip, sys.stdin))
        Thread(target=reader.badges.extend, args=[badges], daemon=True).start()
        try:
            reader.run()
        except CameraStopped:
            raise SystemExit("The camera has stopped.") from None


if __name__ == "__main__":
    main()
