"""Whole requests and their stages, against the floor and against a peer."""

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
import torch
import typer

from app.biometrics import weights
from app.biometrics.image import Pixels, decode
from app.biometrics.mediapipe.network import Network
from app.biometrics.periocular.corners import CornerNetwork
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.network import EyeNetwork
from app.biometrics.tensors import as_batch, tune_process
from app.evaluation.protocol import read_protocol
from app.evaluation.synthetic import hand
from app.settings import Settings
from lintel_client import Lintel
from scripts.benchmarks.load import Timing, framed, timed, upload
from scripts.command import Server, server, succeed

SMALL, LARGE = (640, 480), (4000, 3000)
PEOPLE, CLIENTS = 100, 8
PEER = {"model_name": "Dlib", "detector_backend": "dlib"}


@dataclass(frozen=True)
class Photos:
    """One to enrol and one to present, of each person."""

    modality: str
    gallery: list[Pixels]
    probes: list[Pixels]

    @classmethod
    def of(cls, modality: str, folder: Path | None) -> "Photos":
        if not folder:
            return cls("palm", *([hand(n, shot) for n in range(PEOPLE)] for shot in (0, 1)))
        protocol = read_protocol(folder)
        first, second = ({s.person: s.path for s in x} for x in (protocol.gallery, protocol.probes))
        names = sorted(first.keys() & second.keys())[:PEOPLE]
        return cls(modality, *([decode(x[n].read_bytes()) for n in names] for x in (first, second)))

    def enrol(self, admin: Lintel) -> None:
        for number, photo in enumerate(self.gallery):
            person = admin.create_person(f"{self.modality}-{number}", "Benchmark", "none")
            files = {self.modality: framed(photo, SMALL)}
            admin.call(
                "POST", f"/v1/people/{person['id']}/samples", files=files, data={"override": 1}
            )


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
    theirs = _peer(peer, sets[-1]) if peer and faces else None
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("a+") as log:
        with server(Path(folder), log=log) as running, running.connect() as admin:
            for photos in sets:
                photos.enrol(admin)
                _requests(running, photos, log, theirs)
        started = time.perf_counter()
        with server(Path(folder), log=log):
            print(f"Start-up to ready: {time.perf_counter() - started:.1f} s")
    print(f"lintel --help: {_median_ms(partial(succeed, '--help'), 5):.0f} ms")


def _requests(
    running: Server, photos: Photos, log: IO[str], peer: tuple[Timing, Timing] | None
) -> None:
    def send(files: list[bytes], clients: int = 1, key: str = running.key) -> Timing:
        return timed(
            running.url, [upload("/v1/identify", photos.modality, f, key) for f in files], clients
        )

    small = [framed(photo, SMALL) for photo in photos.probes]
    with running.connect() as admin:  # a door first, since it takes no photo that was sent before
        door = admin.create_door("Benchmark", "identify", everyone=True, max_failures=1000)
    at_door = send(small, key=door["key"])
    log.seek(0, 2)
    start, alone = log.tell(), send(2 * small)
    time.sleep(0.1)
    log.seek(start)
    stages = defaultdict(list)
    for line in log:
        for name, milliseconds in json.loads(line).get("stages", {}).items():
            stages[name].append(milliseconds)
    busy, floor = send(4 * small, CLIENTS), _floor(photos.modality, small[0])
    large = [framed(photo, LARGE) for photo in photos.probes[:8]]
    big, matched = send(3 * large), np.mean([one["decision"] == "match" for one in alone.answers])

    print(f"\n{photos.modality}, {len(small)} people, {matched:.0%} matched")
    for name, values in stages.items():
        print(
            f"  {name:<10} p50 {np.median(values):5.2f} ms, p99 {np.quantile(values, 0.99):5.2f} ms"
        )
    print(f"  1 client: {alone}; {alone.p50_ms / floor:.2f} times the floor of {floor:.1f} ms")
    print(f"  a door's key: {at_door}\n  {CLIENTS} clients: {busy}")
    print(f"  12 megapixels: {big}; {big.p50_ms / alone.p50_ms:.2f} times 640x480")
    if peer:
        ratios = peer[0].p50_ms / alone.p50_ms, busy.per_second / peer[1].per_second
        print("  {:.1f} times the peer in latency, and {:.1f} in throughput".format(*ratios))


def _peer(url: str, photos: Photos) -> tuple[Timing, Timing]:
    """It enrols fewer people than Lintel does, which can only favour it."""
    gallery, probes = (
        [framed(one, SMALL) for one in x[:12]] for x in (photos.gallery, photos.probes)
    )
    timed(url, [upload("/register", "img", one, **PEER) for one in gallery], 2)
    searches = [upload("/search", "img", one, **PEER) for one in probes]
    alone, busy = timed(url, searches), timed(url, 2 * searches, 4)
    print(f"The peer, 1 client: {alone}\n  4 clients: {busy}")
    return alone, busy


@torch.inference_mode()
def _floor(modality: str, photo: bytes) -> float:
    """Decoding, and one pass of each network that a request needs, with nothing between them."""
    steps: list[Callable[[], object]] = [partial(decode, photo)]
    palm, eyes = (
        ("palm_detection_lite", "hand_landmark_lite"),
        ("face_detection_short_range", "face_landmark"),
    )
    for name in palm if modality == "palm" else eyes:
        network = Network(Settings().model_dir, name)
        steps.append(partial(network.run, np.zeros((1, network.side, network.side, 3), np.float32)))
    if modality != "palm":
        for made, file, shape in (
            (CornerNetwork(), "eye_corners", (1, 64, 128, 3)),
            (EyeNetwork(), "eye_network", (2, 64, 64, 3)),
            (GenderNetwork(), "gender", (2, 64, 64, 3)),
        ):
            ours = weights.loaded(made, weights.shipped([file]), file)
            steps.append(partial(ours, as_batch(np.zeros(shape, np.uint8))))
    return _median_ms(lambda: [step() for step in steps], 100)


def _median_ms(work: Callable[[], object], times: int) -> float:
    return 1000 * float(np.median(timeit.repeat(work, number=1, repeat=times)))
