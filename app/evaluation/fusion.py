"""Palm with eyes, on made-up people: a palm from one folder, and eyes from another, at random."""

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
        """Enrol these people under their numbers, and return each one's probes."""
        pipeline, numbers = self.extractor.pipeline("default"), {p: n for n, p in enumerate(people)}
        gallery, presented = (
            zip(kept, self.extractor.features(pipeline, kept), strict=True)
            for shots in (self.protocol.gallery, self.protocol.probes)
            for kept in [[shot for shot in shots if shot.person in numbers]]
        )
        entries = [
            (numbers[shot.person], one) for shot, one in gallery if isinstance(one, Template)
        ]
        if not (entries and pipeline.calibration):
            raise BadFolder(f"{self.protocol.name} has no usable photo, or no calibrated method.")
        index = MemoryIndex([number for number, _ in entries], [one for _, one in entries])
        probes: dict[int, list[Probe[int] | None]] = defaultdict(list)
        for shot, one in presented:
            probe = Probe(pipeline, index, one) if isinstance(one, Template) else None
            probes[numbers[shot.person]].append(probe)
        return probes


def fused(palms: Side, eyes: Side, seed: int) -> dict[str, Estimate]:
    """Misses with each modality and with both, strangers let in, and two people matched as one."""
    pairs = list(zip(palms.people(seed), eyes.people(seed + 1), strict=False))
    hands, faces = palms.probes([a for a, _ in pairs]), eyes.probes([b for _, b in pairs])
    attempts = [(who, two) for who in hands for two in zip(hands[who], cycle(faces[who]))]

    def tried(attempt: Attempt) -> dict[str, bool]:
        who, (palm, face) = attempt
        both = [palm, face] if palm and face else []  # an unusable photo refuses the request
        requests = {"palm": [palm] if palm else [], "eyes": [face] if face else [], "both": both}
        outcomes = {}
        for name, probes in requests.items():
            photos = search(probes, RISKS[0])
            for risk in RISKS:
                outcomes[f"missed_with_{name}_at_{risk:.0e}"] = decide(photos, risk)[1] != who
        as_stranger = search(both, RISKS[0], excluding=who)
        outcomes["strangers_accepted"] = decide(as_stranger, RISKS[0])[1] is not None
        other = faces[(who + 1) % len(pairs)][0]
        mixed = search([palm, other] if palm and other else [], RISKS[0])
        outcomes["two_people_matched"] = decide(mixed, RISKS[0])[1] is not None
        return outcomes

    rows = palms.extractor.in_batches(lambda batch: list(map(tried, batch)), attempts, "Fusing")
    resampler = Resampler(np.array([who for who, _ in attempts]), seed)
    everyone = np.ones(len(rows), bool)
    return {
        name: estimate(resampler.share(np.array([row[name] for row in rows]), everyone))
        for name in sorted(rows[0])
    }
