"""Time requests and their stages. Compare them with the minimum cost and with a peer server."""

import json
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import numpy as np
import typer

from app.biometrics.image import Pixels, decode
from app.biometrics.tensors import tune_process
from app.evaluation.protocol import read_protocol
from app.evaluation.synthetic import hand
from lintel_client import Lintel
from scripts.benchmarks.floor import floor
from scripts.benchmarks.load import Timing, framed, timed, upload
from scripts.command import Server, server, succeed

SMALL, LARGE = (640, 480), (4000, 3000)
PEOPLE, CLIENTS = 100, 8
ROUNDS = 7  # a shared machine's speed drifts, so each ratio is taken within a few seconds
PEER = {"model_name": "Dlib", "detector_backend": "dlib"}


@dataclass(frozen=True)
class Photos:
    """One gallery photo and one probe photo of each person."""

    modality: str
    gallery: list[Pixels]
    probes: list[Pixels]

    @classmethod
    def of(cls, modality: str, folder: Path | None) -> Photos:
        if not folder:
            return cls("palm", *([hand(n, shot) for n in range(PEOPLE)] for shot in (0, 1)))
        protocol = read_protocol(folder)
        first, second = (
            {shot.person: shot.path for shot in split}
            for split in (protocol.gallery, protocol.probes)
        )
        names = sorted(first.keys() & second.keys())[:PEOPLE]
        return cls(
            modality,
            *([decode(paths[name].read_bytes()) for name in names] for paths in (first, second)),
        )

    def enrol(self, admin: Lintel) -> None:
        for number, photo in enumerate(self.gallery):
            person = admin.create_person(f"{self.modality}-{number}", "Benchmark", "none")
            files = {self.modality: framed(photo, SMALL)}
            admin.call(
                "POST", f"/v1/people/{person['id']}/samples", files=files, data={"override": 1}
            )


class Peer:
    """A DeepFace server. It enrols fewer people than Lintel, which can only make it faster."""

    def __init__(self, url: str, photos: Photos) -> None:
        gallery, probes = (
            [framed(photo, SMALL) for photo in split[:12]]
            for split in (photos.gallery, photos.probes)
        )
        timed(url, [upload("/register", "img", photo, **PEER) for photo in gallery], 2)
        searches = [upload("/search", "img", photo, **PEER) for photo in probes]
        self.alone = partial(timed, url, searches[:5])
        self.busy = partial(timed, url, 2 * searches, 4)


def latency(
    palms: Annotated[Path | None, typer.Option(help="A protocol. Default: generated.")] = None,
    faces: Annotated[Path | None, typer.Option(help="A protocol.")] = None,
    peer: Annotated[
        str | None, typer.Option(help="A DeepFace server's URL. Needs --faces.")
    ] = None,
) -> None:
    """Time identification, stage by stage, for one client and for many."""
    tune_process()
    sets = [Photos.of("palm", palms), *([Photos.of("periocular", faces)] if faces else [])]
    theirs = Peer(peer, sets[-1]) if peer and faces else None
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("a+") as log:
        with server(Path(folder), log=log) as running, running.connect() as admin:
            for photos in sets:
                photos.enrol(admin)
                _time_requests(running, photos, log, theirs)
        started = time.perf_counter()
        with server(Path(folder), log=log):
            print(f"Start-up to ready: {time.perf_counter() - started:.1f} s")
    print(f"lintel --help: {_median_ms(partial(succeed, '--help'), 5):.0f} ms")


def _time_requests(running: Server, photos: Photos, log: IO[str], peer: Peer | None) -> None:
    def send(files: list[bytes], clients: int = 1, key: str = running.key) -> Timing:
        return timed(
            running.url, [upload("/v1/identify", photos.modality, f, key) for f in files], clients
        )

    small = [framed(photo, SMALL) for photo in photos.probes]
    large = [framed(photo, LARGE) for photo in photos.probes[:8]]
    # Time the door first, because a door refuses a photo that was sent before.
    with running.connect() as admin:
        door = admin.create_door(
            "Benchmark", "identify", everyone=True, liveness="off", max_photos_per_s=10_000
        )
    at_door, run_floor = send(small, key=door["key"]), floor(photos.modality, small[0])
    stages, figures = defaultdict(list), defaultdict(list)
    for _ in range(ROUNDS):
        log.seek(0, 2)
        start, alone, floor_ms = log.tell(), send(small), _median_ms(run_floor, 50)
        log.seek(start)
        for line in log:
            for name, milliseconds in json.loads(line).get("stages", {}).items():
                stages[name].append(milliseconds)
        peer_timing = peer.alone() if peer else None
        big, busy = send(large), send(2 * small, CLIENTS)
        measured = {
            "1 client: p50, ms": alone.p50_ms,
            "1 client: p99, ms": alone.p99_ms,
            "the floor, ms": floor_ms,
            "times the floor": alone.p50_ms / floor_ms,
            "12 megapixels: p50, ms": big.p50_ms,
            "12 megapixels: times 640x480": big.p50_ms / alone.p50_ms,
            f"{CLIENTS} clients: p50, ms": busy.p50_ms,
            f"{CLIENTS} clients: p99, ms": busy.p99_ms,
            f"{CLIENTS} clients: a second": busy.per_second,
        }
        if peer and peer_timing:
            peer_rate = peer.busy().per_second
            measured |= {
                "the peer: p50, ms": peer_timing.p50_ms,
                "the peer: a second": peer_rate,
                "times the peer, in latency": peer_timing.p50_ms / alone.p50_ms,
                "times the peer, in throughput": busy.per_second / peer_rate,
            }
        for name, value in measured.items():
            figures[name].append(value)

    matched = np.mean([answer["decision"] == "match" for answer in alone.answers])
    print(f"\n{photos.modality}, {len(small)} people, {matched:.0%} matched")
    for name, values in stages.items():
        print(
            f"  {name:<10} p50 {np.median(values):5.2f} ms, p99 {np.quantile(values, 0.99):5.2f} ms"
        )
    print(f"  a door's key: {at_door}\nThe median of {ROUNDS} rounds (the least, the most):")
    for name, values in figures.items():
        print(f"  {name:<30} {np.median(values):6.2f} ({min(values):.2f}, {max(values):.2f})")


def _median_ms(work: Callable[[], object], times: int) -> float:
    return 1000 * float(np.median(timeit.repeat(work, number=1, repeat=times)))
