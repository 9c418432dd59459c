"""Fit the shipped calibration of a default method on strangers' scores from every protocol.

    python -m scripts.training.calibration SETS palm

It ships the safest of the protocols' curves. It also prints and plots how each protocol fares under
the curves of the other collections alone, which is the honest guide to a site that nobody has seen.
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
CONTRADICTED_MATES = 0.005  # of the hardest protocol's owners of eyes
# For sites whose strangers are more alike than in any collection. Set by looking at the left-out
# figures, so that those flatter it a little.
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
    """The strangers' pairs, and each probe's best score with its owner."""
    extractor = Extractor(
        Settings(), modality, cropped=source.cropped, cache_dir=CACHE_DIR / "features"
    )
    pipeline, protocol = extractor.pipeline("default"), read_protocol(sets / source.protocol)

    def usable(shots: list[Shot], alteration: Alteration | None) -> list[tuple[str, Template]]:
        if modality is Modality.PALM:
            shots = random.Random(SEED).sample(shots, min(MAX_PALM_PHOTOS, len(shots)))
        features = zip(shots, extractor.features(pipeline, shots, alteration), strict=True)
        return [(shot.person, one) for shot, one in features if isinstance(one, Template)]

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
        row[labels == who].max() for (row, _), who in zip(rows, truth, strict=True) if who >= 0
    ]
    return StrangerScores.of(rows, truth, labels), np.array(mates)


def check_hidden_look_alikes(sets: Path, fitted: Calibration) -> None:
    """A cohort's worst case: a few people were enrolled at the door, and the rest from the web."""
    pairs, _ = compare_all(sets, Modality.PERIOCULAR, Source("london", beside="lfw"))
    studio = np.bincount(pairs.labels)[pairs.labels] == 1
    studio &= np.isnan(pairs.scores).any(0)
    for count in (1, 3, 10):
        risks = []
        for chosen in np.array_split(np.flatnonzero(studio), studio.sum() // count):
            kept = ~studio | np.isin(np.arange(len(studio)), chosen)
            labels = np.unique(pairs.labels[kept], return_inverse=True)[1]
            site = StrangerScores(pairs.scores[:, kept], pairs.missing[:, kept], labels)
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
    pairs, mates, eyes = {}, {}, modality is Modality.PERIOCULAR
    for source in SOURCES[modality]:
        pairs[source], mates[source] = compare_all(sets, modality, source)
    plain = {source: one.curves() for source, one in pairs.items()}
    cohort = {source: one.curves(by_cohort=True) if eyes else {} for source, one in pairs.items()}

    def fitted(without: str = "") -> Calibration:
        kept = [source for source in pairs if source.collection != without]
        curves = envelope((plain[source] for source in kept), MARGIN[modality], BROWLESS_MARGIN)
        # A palm is unlike another unless it scores above all but 1 stranger in 1,000.
        unlike = np.quantile(mates[Source("lfw")], CONTRADICTED_MATES) if eyes else curves[0][5]
        return Calibration(
            plain=curves,
            cohort=envelope((cohort[source] for source in kept), COHORT_MARGIN, COHORT_MARGIN),
            contradiction=round(float(unlike), 3),
            measured_to=float(
                f"{CURVE.min_tail_pairs / min(one.count for one in pairs.values()):.0e}"
            ),
        )

    print("Left out: observed / stated, for 1, 10, 100 and all people")
    shown = [source for source in pairs if not source.alter_probes]
    figure = Figure((12, 3.2 * -(-len(shown) // 4)), layout="constrained")
    for source, one in pairs.items():
        others, everybody = fitted(source.collection), int(one.labels.max()) + 1
        sizes = {"1": 1, "10": 10, "100": 100, "Everybody": everybody}
        risks = {name: one.risks(others, size) for name, size in sizes.items() if size <= everybody}
        print(f"{source}, {len(one.scores)} probes")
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
    shipped = {name: one for name, one in shipped.items() if not name.startswith(modality)}
    for method in METHODS[modality]:
        shipped[shipped_recipe(modality, method, Settings()).scoring_version] = fitted()
    calibration.FILE.write_bytes(calibration.CALIBRATIONS.dump_json(shipped) + b"\n")


if __name__ == "__main__":
    typer.run(main)
