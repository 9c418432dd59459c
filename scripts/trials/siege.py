"""Count the members whom a door admits while a stranger fails at it three times a second.

python -m scripts.trials.siege SETS/coep-freehand

Half of the people are enrolled, and the stranger shows the other half's palms. The photos cannot
move, so the doors have no liveness.
"""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import Random
from threading import Event

import typer

from app.evaluation.protocol import read_protocol
from lintel_client import Lintel, LintelError
from scripts.command import server

FAILURES_PER_S = 3
DRAIN_S = 20  # before the first member comes


def main(folder: Path, cropped: bool = False) -> None:
    protocol, stop = read_protocol(folder), Event()
    members = set(protocol.people[::2])
    # A door can take two shots of one sitting for a replay, so each person comes once.
    visits = {shot.person: shot.path for shot in protocol.probes}
    own = [path for person, path in visits.items() if person in members]
    strangers = [shot.path for shot in protocol.shots if shot.person not in members]
    Random(0).shuffle(strangers)

    def present(door: Lintel, path: Path) -> str:
        try:
            return str(door.identify(palm=path)["access_reason"])
        except LintelError as error:
            return error.code

    def besiege(door: Lintel) -> Counter[str]:
        reasons, started = Counter[str](), time.monotonic()
        for number, path in enumerate(cycle(strangers), 1):
            reasons[present(door, path)] += 1
            if stop.wait(started + number / FAILURES_PER_S - time.monotonic()):
                break
        rate = reasons.total() / (time.monotonic() - started)
        print(f"The stranger tried {rate:.1f} times a second")
        return reasons

    with (
        tempfile.TemporaryDirectory() as data,
        Path(data, "log").open("w") as log,
        server(Path(data), log=log) as running,
        running.connect() as admin,
        ThreadPoolExecutor(1) as pool,
    ):
        ids = {name: admin.create_person(name, name, consent="none")["id"] for name in members}
        for shot in protocol.gallery:
            with suppress(KeyError, LintelError):
                admin.enrol(ids[shot.person], palm=shot.path, cropped=cropped)
        made = admin.create_door("Door", "identify", everyone=True, liveness="off", cropped=cropped)
        with running.connect(made["key"]) as door, running.connect(made["key"]) as stranger:
            failures = pool.submit(besiege, stranger)
            time.sleep(DRAIN_S)
            admitted = Counter(present(door, path) for path in own)
            (tightened,) = admin.doors()
            stop.set()
            print(f"Stranger: {dict(failures.result())}\nMembers: {dict(admitted)}")
        print(f"The door's level went to {tightened['risk_level']:.1e}")


if __name__ == "__main__":
    typer.run(main)
