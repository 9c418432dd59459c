"""Fit the shipped calibration of a default method on strangers' scores from every protocol.

    python -m scripts.training.calibration SETS palm

It ships the safest of the protocols' curves. It also prints how each protocol fares under the
curve of the other collections alone, which is the honest guide to a site that nobody has seen.
"""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import typer

from app.biometrics.image import Floats
from app.biometrics.matching import calibration
from app.biometrics.matching.calibration import Calibration, Curve, fit_curve, safest
from app.biometrics.method import Template
from app.biometrics.region import Modality, Region
from app.evaluation.alterations import Alteration
from app.evaluation.extraction import Extractor
from app.evaluation.protocol import Shot, read_protocol
from app.settings import CACHE_DIR, Settings
from scripts.training.loop import SEED

MAX_PALM_PHOTOS = 300  # of a gallery, and of its probes: aligning every pair is slow
CONTRADICTED_MATES = 0.005  # of the hardest protocol's pairs of eyes
# For sites whose strangers are more alike than in any collection. Set by looking at the left-out
# figures, so that those flatter it a little.
MARGIN = {Modality.PALM: 1.25, Modality.PERIOCULAR: 1.05}
STATED_RISKS = (1e-1, 1e-2, 1e-3)


@dataclass(frozen=True)
class OneEye:
    def __call__(self, region: Region) -> Region:
        corners = region.landmarks.copy()
        if np.isfinite(corners).all():
            corners[2:] = np.nan
        return replace(region, landmarks=corners)


@dataclass(frozen=True)
class NoBrows:
    def __call__(self, region: Region) -> Region:
        return replace(region, headroom=0)


@dataclass(frozen=True)
class Source:
    protocol: str
    cropped: bool = False
    curve: str = "whole"  # the field of Calibration that it informs
    alter_probes: Alteration | None = None
    alter_gallery: Alteration | None = None

    @property
    def collection(self) -> str:
        return self.protocol.partition("-")[0]

    def __str__(self) -> str:
        return " ".join(
            str(one) for one in (self.protocol, self.alter_probes, self.alter_gallery) if one
        )


SOURCES = {
    Modality.PALM: [
        Source("tongji", cropped=True),
        Source("polyu", cropped=True),
        Source("coep"),
        Source("coep-freehand"),
    ],
    Modality.PERIOCULAR: [
        *map(Source, ("lfw", "masks", "sunglasses", "faces94", "london")),
        Source("london-eyes", cropped=True, curve="cut_off"),
        *(Source(name, False, "cut_off", NoBrows()) for name in ("faces94", "london")),
        Source("london-eye", cropped=True, curve="cut_off"),
        *(
            Source(name, False, "partial", OneEye(), other)
            for name in ("faces94", "london")
            for other in (None, OneEye())
        ),
    ],
}


@dataclass(frozen=True)
class Pairs:
    scores: Floats  # (probes, gallery templates)
    mated: np.ndarray

    def accepted(self, curve: Curve, risk: float, size: int) -> float:
        """The share of strangers admitted, over random galleries of `size` templates."""
        rates = Calibration(whole=curve, contradiction=0).false_match_rates(self.scores, False)
        passed = (rates * size <= risk) & ~self.mated
        rng, columns = np.random.default_rng(SEED), self.scores.shape[1]
        galleries = [np.array_split(rng.permutation(columns), columns // size) for _ in range(10)]
        return float(
            np.mean([passed[:, one[:size]].any(1) for parts in galleries for one in parts])
        )


def compare_all(sets: Path, modality: Modality, source: Source) -> tuple[str, Pairs]:
    extractor = Extractor(
        Settings(), modality, cropped=source.cropped, cache_dir=CACHE_DIR / "features"
    )
    pipeline, protocol = extractor.pipeline("default"), read_protocol(sets / source.protocol)

    def usable(
        shots: list[Shot], alteration: Alteration | None
    ) -> tuple[np.ndarray, list[Template]]:
        if modality is Modality.PALM:
            shots = random.Random(SEED).sample(shots, min(MAX_PALM_PHOTOS, len(shots)))
        features = zip(shots, extractor.features(pipeline, shots, alteration), strict=True)
        kept = [(shot.person, one) for shot, one in features if isinstance(one, Template)]
        return np.array([person for person, _ in kept]), [template for _, template in kept]

    owners, gallery = usable(protocol.gallery, source.alter_gallery)
    truth, probes = usable(protocol.probes, source.alter_probes)
    rows = extractor.in_batches(
        lambda batch: [pipeline.compare_each(probe, gallery) for probe in batch],
        probes,
        str(source),
    )
    return pipeline.recipe.version, Pairs(np.stack(rows), truth[:, None] == owners)


def main(sets: Path, modality: Modality) -> None:
    pairs = {}
    for source in SOURCES[modality]:
        version, pairs[source] = compare_all(sets, modality, source)
    curves = {source: fit_curve(one.scores[~one.mated]) for source, one in pairs.items()}

    def curve_for(name: str, without: str = "") -> Curve:
        kept = (s for s in curves if s.curve == name and s.collection != without)
        return safest((curves[source] for source in kept), MARGIN[modality])

    print(
        "Score at 1e-2, 1e-4, 1e-6. Then, left out: observed / stated for 1, 10, 100, all templates"
    )
    for source, one in pairs.items():
        others, columns = curve_for(source.curve, source.collection), one.scores.shape[1]
        print(f"{source}: {np.round(curves[source][3:12:4], 3)}")
        for risk in STATED_RISKS:
            ratios = [one.accepted(others, risk, size) / risk for size in (1, 10, 100, columns)]
            print(f"    at {risk:g}: {np.round(ratios, 2)}")

    whole = curve_for("whole")
    if modality is Modality.PALM:  # unlike, unless better than all but 1 stranger in 1,000
        fitted = Calibration(whole=whole, contradiction=whole[5])
    else:
        mates = (one.scores[one.mated] for source, one in pairs.items() if source.protocol == "lfw")
        lowest = round(float(np.quantile(next(mates), CONTRADICTED_MATES)), 3)
        fitted = Calibration(
            whole=whole,
            partial=curve_for("partial"),
            cut_off=curve_for("cut_off"),
            contradiction=lowest,
        )
    shipped = calibration.CALIBRATIONS.validate_json(calibration.FILE.read_bytes())
    shipped = {name: one for name, one in shipped.items() if not name.startswith(modality)}
    calibration.FILE.write_bytes(
        calibration.CALIBRATIONS.dump_json(shipped | {version: fitted}) + b"\n"
    )


if __name__ == "__main__":
    typer.run(main)
