"""Palm and eye fusion, measured on made-up people: palms and eyes are paired at random."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from app.biometrics.matching.decision import decide
from app.biometrics.matching.index import MemoryIndex
from app.biometrics.matching.search import Probe, search
from app.biometrics.template import Template
from app.evaluation.extraction import Extractor
from app.evaluation.metrics import Estimate, Resampler, estimate
from app.evaluation.protocol import BadFolder, Protocol

RISKS = (1e-3, 1e-5, 1e-7)

Attempt = tuple[int, tuple[Probe[int] | None, Probe[int] | None]]  # None for an unusable photo


@dataclass(frozen=True)
class Side:
    extractor: Extractor
    protocol: Protocol

    def people(self, seed: int) -> list[str]:
        probed = {shot.person for shot in self.protocol.probes} & set(self.protocol.people)
        return list(np.random.default_rng(seed).permutation(sorted(probed)))

    def probes(self, people: Sequence[str]) -> dict[int, list[Probe[int] | None]]:
        """Enrol these people, numbered by position, and return the probes of each person."""
        pipeline, numbers = self.extractor.pipeline("default"), {p: n for n, p in enumerate(people)}
        gallery, presented = (
            zip(kept, self.extractor.features(pipeline, kept), strict=True)
            for shots in (self.protocol.gallery, self.protocol.probes)
            for kept in [[shot for shot in shots if shot.person in numbers]]
        )
        entries = [
            (numbers[shot.person], feature)
            for shot, feature in gallery
            if isinstance(feature, Template)
        ]
        if not (entries and pipeline.calibration):
            raise BadFolder(f"{self.protocol.name} has no usable photo, or no calibrated method.")
        index = MemoryIndex(
            [number for number, _ in entries], [template for _, template in entries]
        )
        probes: dict[int, list[Probe[int] | None]] = defaultdict(list)
        for shot, feature in presented:
            probe = Probe(pipeline, index, feature) if isinstance(feature, Template) else None
            probes[numbers[shot.person]].append(probe)
        return probes


def fused(palms: Side, eyes: Side, seed: int) -> dict[str, Estimate]:
    """Measure misses per modality and fused, accepted strangers, and two people matched as one."""
    pairs = list(zip(palms.people(seed), eyes.people(seed + 1), strict=False))
    palm_probes = palms.probes([person for person, _ in pairs])
    eye_probes = eyes.probes([person for _, person in pairs])
    attempts = [
        (person, probe_pair)
        for person in palm_probes
        for probe_pair in zip(palm_probes[person], cycle(eye_probes[person]))
    ]

    def run_attempt(attempt: Attempt) -> dict[str, bool]:
        person, (palm, face) = attempt
        both = [palm, face] if palm and face else []  # one unusable photo fails the request
        requests = {"palm": [palm] if palm else [], "eyes": [face] if face else [], "both": both}
        outcomes = {}
        for name, probes in requests.items():
            photos = search(probes, RISKS[0])
            for risk in RISKS:
                outcomes[f"missed_with_{name}_at_{risk:.0e}"] = decide(photos, risk)[1] != person
        as_stranger = search(both, RISKS[0], excluding=person)
        outcomes["strangers_accepted"] = decide(as_stranger, RISKS[0])[1] is not None
        other_face = eye_probes[(person + 1) % len(pairs)][0]
        mixed = search([palm, other_face] if palm and other_face else [], RISKS[0])
        outcomes["two_people_matched"] = decide(mixed, RISKS[0])[1] is not None
        return outcomes

    rows = palms.extractor.in_batches(
        lambda batch: list(map(run_attempt, batch)), attempts, "Fusing"
    )
    resampler = Resampler(np.array([person for person, _ in attempts]), seed)
    everyone = np.ones(len(rows), bool)
    return {
        name: estimate(resampler.share(np.array([row[name] for row in rows]), everyone))
        for name in sorted(rows[0])
    }
