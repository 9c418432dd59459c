"""Batched features on the configured device, and how far they are from the CPU's."""

import time
from pathlib import Path

import numpy as np

from app.biometrics.region import Modality, Region
from app.biometrics.template import stack
from app.evaluation.extraction import Extractor
from app.evaluation.protocol import read_protocol
from app.settings import Settings

PHOTOS, REPEATS = 256, 4


def features(protocol: Path, modality: Modality, cropped: bool = False) -> None:
    """Time one thread's features of a protocol's probes, whose regions are found beforehand."""
    cpu, chosen = (
        Extractor(settings, modality, cropped=cropped, cache_dir=None)
        for settings in (Settings(device="cpu"), Settings())
    )
    found = map(cpu.region, read_protocol(protocol).probes[:PHOTOS])
    regions, pipeline = (
        [one for one in found if isinstance(one, Region)],
        chosen.pipeline("default"),
    )
    ours, theirs = (stack(one.extract(regions)) for one in (pipeline, cpu.pipeline("default")))
    least = np.vecdot(ours, theirs).min()
    print(f"On {chosen.runtime.device}; the least cosine with the CPU's is {least:.4f}")
    for name, probes in (("probes", True), ("samples to enrol", False)):
        started = time.perf_counter()
        pipeline.extract(regions * REPEATS, probes=probes)
        print(f"{len(regions) * REPEATS / (time.perf_counter() - started):.0f} {name} a second")
