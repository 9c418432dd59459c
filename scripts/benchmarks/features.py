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
    """Time feature extraction of a protocol's probes on one thread. Regions are found first."""
    cpu, chosen = (
        Extractor(settings, modality, cropped=cropped, cache_dir=None)
        for settings in (Settings(device="cpu"), Settings())
    )
    found = map(cpu.region, read_protocol(protocol).probes[:PHOTOS])
    regions = [region for region in found if isinstance(region, Region)]
    pipeline = chosen.pipeline("default")
    device_vectors, cpu_vectors = (
        stack(candidate.extract(regions)) for candidate in (pipeline, cpu.pipeline("default"))
    )
    min_cosine = np.vecdot(device_vectors, cpu_vectors).min()
    print(f"On {chosen.runtime.device}; the least cosine with the CPU's is {min_cosine:.4f}")
    for name, probes in (("probes", True), ("samples to enrol", False)):
        started = time.perf_counter()
        pipeline.extract(regions * REPEATS, for_search_only=probes)
        print(f"{len(regions) * REPEATS / (time.perf_counter() - started):.0f} {name} a second")
