"""Send a long mix of requests, with photos of many sizes, and watch the server's memory.

python -m scripts.trials.soak --requests 20000
"""

import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import typer

from app.evaluation.synthetic import hand, palm
from lintel_client import Conflict, UnusablePhoto
from scripts.benchmarks.load import framed
from scripts.command import server
from scripts.portraits import face

WARM_UP = 0.1  # of the requests
CLIENTS = 4


def main(requests: int = 20_000) -> float:
    """Return the growth in memory after the warm-up, as a fraction."""
    sizes = random.Random(0)

    def random_size() -> tuple[int, int]:
        return (width := int(500 * sizes.lognormvariate(0.3, 0.5)) + 140), width * 3 // 4

    hands, faces = (
        [framed(make(n % 2, n), random_size()) for n in range(24)] for make in (hand, face)
    )
    hands.append(framed(hand(1), (4000, 3000)))
    palms = [framed(palm(n), (100 + 7 * n,) * 2) for n in range(10, 40)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        server(Path(folder), log=log) as running,
        running.connect() as admin,
    ):
        person = admin.create_person("kept", "Kept", "none", badges=["1"])["id"]
        admin.enrol(person, palm=hands[0], periocular=faces[0])

        def run_step(number: int) -> int:
            """Return how many requests it made."""
            pick = random.Random(number).choice
            with suppress(UnusablePhoto, Conflict):
                match number % 10:
                    case 0:
                        admin.identify(palm=pick(hands))
                    case 1:
                        admin.identify(periocular=pick(faces))
                    case 2 | 3:
                        admin.verify(palm=pick(palms), cropped=True, badge="1")
                    case 4:
                        admin.identify(palm=pick(hands)[:2000])
                    case 5:
                        visitor = admin.create_person(f"v{number}", "Visitor", "none")["id"]
                        with suppress(UnusablePhoto, Conflict):
                            admin.enrol(visitor, palm=pick(palms), cropped=True)
                        admin.erase_person(visitor)
                        return 3
                    case _:
                        admin.call(
                            "GET", pick(["/v1/people", "/v1/events", "/v1/site", "/metrics"])
                        )
            return 1

        steps, sizes_mb = requests * 10 // 12 + 10, []
        with ThreadPoolExecutor(CLIENTS) as pool:
            sent = 0
            for part in (range(int(WARM_UP * steps)), range(int(WARM_UP * steps), steps)):
                sent += sum(pool.map(run_step, part))
                sizes_mb.append(running.memory_mb())
                print(f"{sizes_mb[-1]:.0f} MB after {sent} requests", flush=True)
    return sizes_mb[1] / sizes_mb[0] - 1


if __name__ == "__main__":
    typer.run(main)
