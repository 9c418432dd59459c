"""Attempts through HTTP: the time from the first usable frame to the verdict, and of each frame."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from app.biometrics.image import Pixels
from app.evaluation.presentations import FRAME_S, REACTION_FRAMES
from app.evaluation.synthetic import hand
from lintel_client import Lintel
from scripts.benchmarks.load import framed
from scripts.command import server
from scripts.portraits import face
from scripts.visitors import Hand, Head

FRAME_SIZE = 640, 480
OTHERS = 30  # palms in the gallery


def attempts(rounds: int = 15) -> None:
    """Generated visitors, who react in 0.4 s, at a default door that gets ten frames a second."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        server(Path(folder), log=log) as running,
        running.connect() as admin,
    ):
        ids = [admin.create_person(str(n), str(n), consent="none")["id"] for n in range(OTHERS + 1)]
        for number, person_id in enumerate(ids):
            admin.enrol(person_id, palm=framed(hand(number), FRAME_SIZE))
        admin.enrol(ids[0], periocular=framed(face(0), FRAME_SIZE))
        with running.connect(admin.create_door("Door", "identify", everyone=True)["key"]) as door:
            for visitor in (Hand, Head):
                figures: dict[str, list[float]] = defaultdict(list)
                granted = sum(_visit(door, visitor(0), figures) for _ in range(rounds))
                print(f"{visitor.__name__}: {granted} of {rounds} granted")
                for name, values in figures.items():
                    spread = f"({min(values):.1f} to {max(values):.1f})"
                    print(f"  {name:<24}{statistics.median(values):7.1f} {spread}")
            empty, attempt_id = framed(hand(0)[:64, :64], FRAME_SIZE), door.start_attempt()["id"]
            started = time.perf_counter()
            for _ in range(rounds):
                door.send_frame(attempt_id, empty)
            print(f"Nobody: {1000 * (time.perf_counter() - started) / rounds:.1f} ms a frame")


def _visit(door: Lintel, camera: Callable[[str], Pixels], figures: dict[str, list[float]]) -> bool:
    """A frame takes its interval or the server's time, whichever is longer. Drawing it is free."""
    started = door.start_attempt()
    prompts, seconds = [str(started["prompt"])], 0.0
    while True:
        frame = framed(camera(prompts[max(0, len(prompts) - 1 - REACTION_FRAMES)]), FRAME_SIZE)
        sent = time.perf_counter()
        answer = door.send_frame(started["id"], frame)
        spent = time.perf_counter() - sent
        if answer["state"] == "done":
            figures["last frame, ms"].append(1000 * spent)
            figures["to the verdict, s"].append(seconds + spent)
            return answer["access"] == "granted"
        is_resting = prompts[-1].startswith(("show", "look_ahead"))
        figures["frame at rest, ms" if is_resting else "moving frame, ms"].append(1000 * spent)
        seconds += max(FRAME_S, spent) * answer["present"]
        prompts.append(answer["prompt"])
