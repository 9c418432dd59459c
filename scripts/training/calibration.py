"""Fit the shipped calibration of a default method on strangers' scores from every protocol.

    python -m scripts.training.calibration SETS palm

It ships the strictest of the protocols' curves. It also prints and plots each protocol's results
with curves from the other collections only. That is the best estimate for a new site.
"""

import random
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import typer
from matplotlib import rc_context
from matplotlib.figure import Figure

from app.biometrics.matching import calibration
from app.biometrics.matching.calibration import Calibration, Curves, strictest_curve
from app.biometrics.matching.parameters import CURVE
from app.biometrics.matching.strangers import StrangerScores
from app.biometrics.recipe import shipped_recipe
from app.biometrics.region import Modality, Region
from app.biometrics.template import Missing, Template
from app.evaluation.alterations import Alteration
from app.evaluation.extraction import Extractor
from app.evaluation.plots import stated_and_observed
from app.evaluation.protocol import Shot, read_protocol
from app.settings import CACHE_DIR, Settings
from scripts.training.loop import SEED

MAX_PALM_PHOTOS = 300  # of a gallery, and of its probes: aligning every pair is slow
CONTRADICTED_MATES = 0.005  # share of the mated scores in the hardest eye protocol
# A safety margin for sites whose strangers are more alike than in any collection. It was chosen
# from the left-out figures, so those figures are slightly optimistic.
MARGIN = {Modality.PALM: 1.45, Modality.PERIOCULAR: 1.05}
BROWLESS_MARGIN = 1.2  # only one collection has real strips, and it is far harder than the others
COHORT_MARGIN = 1.0
STATED_RISKS = (1e-1, 1e-2, 1e-3)
# Versions that give the same scores, and differ only in how they find the shortlist.
METHODS = {
    Modality.PALM: ["default", "default:shortlist=training-free"],
    Modality.PERIOCULAR: ["default"],
}
PLOTS = Path(__file__).parents[2] / "docs" / "images"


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
    alter_probes: Alteration | None = None
    alter_gallery: Alteration | None = None
    beside: str | None = None  # a protocol whose gallery is enrolled as well

    @property
    def collection(self) -> str:
        return self.protocol.partition("-")[0]

    def __str__(self) -> str:
        return " ".join(
            str(part) for part in (self.protocol, self.alter_probes, self.alter_gallery) if part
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
        Source("london-eyes", cropped=True),
        Source("london-eye", cropped=True),
        *(
            Source(name, False, *alterations)
            for name in ("faces94", "london")
            for alterations in (
                [NoBrows()],
                [OneEye()],
                [OneEye(), OneEye()],
                [OneEye(), NoBrows()],
            )
        ),
    ],
}


def compare_all(
    sets: Path, modality: Modality, source: Source
) -> tuple[StrangerScores, np.ndarray]:
    """Return the stranger scores, and each probe's best score with its owner."""
    extractor = Extractor(
        Settings(), modality, cropped=source.cropped, cache_dir=CACHE_DIR / "features"
    )
    pipeline, protocol = extractor.pipeline("default"), read_protocol(sets / source.protocol)

    def usable(shots: list[Shot], alteration: Alteration | None) -> list[tuple[str, Template]]:
        if modality is Modality.PALM:
            shots = random.Random(SEED).sample(shots, min(MAX_PALM_PHOTOS, len(shots)))
        features = zip(shots, extractor.features(pipeline, shots, alteration), strict=True)
        return [
            (shot.person, feature) for shot, feature in features if isinstance(feature, Template)
        ]

    others = read_protocol(sets / source.beside).gallery if source.beside else []
    owners, gallery = zip(*usable(protocol.gallery + others, source.alter_gallery), strict=True)
    presenters, probes = zip(*usable(protocol.probes, source.alter_probes), strict=True)
    names, labels = np.unique(owners, return_inverse=True)
    numbers = {name: number for number, name in enumerate(names)}
    truth = np.array([numbers.get(name, -1) for name in presenters])
    rows = extractor.in_batches(
        lambda batch: [pipeline.score(probe, gallery, labels, fully=True) for probe in batch],
        probes,
        str(source),
    )
    mates = [
        row[labels == owner].max()
        for (row, _), owner in zip(rows, truth, strict=True)
        if owner >= 0
    ]
    return StrangerScores.of(rows, truth, labels), np.array(mates)


def check_hidden_look_alikes(sets: Path, fitted: Calibration) -> None:
    """Check a cohort's worst case: a few people enrolled at the door, the rest from web photos."""
    strangers, _ = compare_all(sets, Modality.PERIOCULAR, Source("london", beside="lfw"))
    studio = np.bincount(strangers.labels)[strangers.labels] == 1
    studio &= np.isnan(strangers.scores).any(0)
    for count in (1, 3, 10):
        risks = []
        for chosen in np.array_split(np.flatnonzero(studio), studio.sum() // count):
            kept = ~studio | np.isin(np.arange(len(studio)), chosen)
            labels = np.unique(strangers.labels[kept], return_inverse=True)[1]
            site = StrangerScores(strangers.scores[:, kept], strangers.missing[:, kept], labels)
            risks.append(site.risks(fitted, len(labels)))
        print(
            f"{count} of london among lfw, at 0.001: {(np.array(risks) <= 1e-3).mean() / 1e-3:.1f}"
        )


def envelope(sites: Iterable[Curves], margin: float, browless_margin: float) -> Curves:
    curves = list(sites)
    kinds = sorted({kind for site in curves for kind in site})
    margins = {kind: browless_margin if kind & Missing.BROWS else margin for kind in kinds}
    return {
        k: strictest_curve((site[k] for site in curves if k in site), margins[k]) for k in kinds
    }


def main(sets: Path, modality: Modality) -> None:
    strangers, mates, eyes = {}, {}, modality is Modality.PERIOCULAR
    for source in SOURCES[modality]:
        strangers[source], mates[source] = compare_all(sets, modality, source)
    plain = {source: scores.curves() for source, scores in strangers.items()}
    cohort = {
        source: scores.curves(by_cohort=True) if eyes else {}
        for source, scores in strangers.items()
    }

    def fitted(without: str = "") -> Calibration:
        kept = [source for source in strangers if source.collection != without]
        curves = envelope((plain[source] for source in kept), MARGIN[modality], BROWLESS_MARGIN)
        # Two palms count as different unless they score above 999 of 1,000 stranger pairs.
        contradiction = (
            np.quantile(mates[Source("lfw")], CONTRADICTED_MATES) if eyes else curves[0][5]
        )
        return Calibration(
            plain=curves,
            cohort=envelope((cohort[source] for source in kept), COHORT_MARGIN, COHORT_MARGIN),
            contradiction=round(float(contradiction), 3),
            measured_to=float(
                f"{CURVE.min_tail_pairs / min(scores.count for scores in strangers.values()):.0e}"
            ),
        )

    print("Left out: observed / stated, for 1, 10, 100 and all people")
    shown = [source for source in strangers if not source.alter_probes]
    figure = Figure((12, 3.2 * -(-len(shown) // 4)), layout="constrained")
    for source, scores in strangers.items():
        others, everybody = fitted(source.collection), int(scores.labels.max()) + 1
        sizes = {"1": 1, "10": 10, "100": 100, "Everybody": everybody}
        risks = {
            name: scores.risks(others, size) for name, size in sizes.items() if size <= everybody
        }
        print(f"{source}, {len(scores.scores)} probes")
        for risk in STATED_RISKS:
            print(
                f"    at {risk:g}:",
                np.round([(r <= risk).mean() / risk for r in risks.values()], 2),
            )
        if source in shown:
            axes = figure.add_subplot(-(-len(shown) // 4), 4, shown.index(source) + 1)
            axes.set(title=str(source), xlabel="Stated", ylabel="Observed")
            stated_and_observed(axes, risks, 1e-4)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(PLOTS / f"risk-{modality}.svg", metadata={"Date": None, "Creator": None})

    if eyes:
        check_hidden_look_alikes(sets, fitted())

    shipped = calibration.CALIBRATIONS.validate_json(calibration.FILE.read_bytes())
    shipped = {name: entry for name, entry in shipped.items() if not name.startswith(modality)}
    for method in METHODS[modality]:
        shipped[shipped_recipe(modality, method, Settings()).scoring_version] = fitted()
    calibration.FILE.write_bytes(calibration.CALIBRATIONS.dump_json(shipped) + b"\n")


if __name__ == "__main__":
    typer.run(main)
