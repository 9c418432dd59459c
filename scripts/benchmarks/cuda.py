"""Check that a GPU decides as the CPU does, and time batched features and re-ranking on both.

python -m scripts.benchmarks.cuda pack SETS/tongji palm palms.npz --cropped
python -m scripts.benchmarks.cuda pack SETS/faces94 periocular eyes.npz
python -m scripts.benchmarks.cuda check palms.npz eyes.npz

`check` needs no database, no photos and no download, and it runs on Python 3.12.
"""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
import typer

from app.biometrics.matching.calibration import shipped_calibration
from app.biometrics.matching.decision import decide
from app.biometrics.matching.index import MemoryIndex
from app.biometrics.matching.parameters import SEARCH
from app.biometrics.matching.search import Probe, search
from app.biometrics.method import Runtime
from app.biometrics.pipeline import GPU_BATCH, Pipeline
from app.biometrics.recipe import shipped_recipe
from app.biometrics.region import Modality, Region
from app.biometrics.tensors import choose_device, tune_process
from app.evaluation.extraction import Extractor
from app.evaluation.protocol import read_protocol
from app.settings import Settings

PEOPLE, PROBES_EACH = 100, 2
ROUNDS = 5
# The CPU runs the eye network in int8, so a borderline photo may be decided differently.
MAX_SCORE_DIFFERENCE, MIN_SAME_DECISIONS = 0.05, 0.98

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@dataclass(frozen=True)
class Pack:
    modality: Modality
    gallery: list[tuple[str, Region]]
    probes: list[tuple[str, Region]]

    def save(self, file: Path) -> None:
        people, regions = zip(*self.gallery, *self.probes, strict=True)
        images = [cv2.imencode(".jpg", region.pixels)[1] for region in regions]
        np.savez(
            file,
            modality=self.modality.value,
            enrolled=len(self.gallery),
            people=people,
            images=np.concatenate(images),
            ends=np.cumsum([len(image) for image in images]),
            units=[region.unit for region in regions],
            landmarks=[region.landmarks for region in regions],
            headrooms=[region.headroom for region in regions],
        )

    @classmethod
    def load(cls, file: Path) -> Self:
        saved = np.load(file)
        images = np.split(saved["images"], saved["ends"][:-1])
        pixels = [np.asarray(cv2.imdecode(image, cv2.IMREAD_COLOR)) for image in images]
        units, headrooms = saved["units"].tolist(), saved["headrooms"].tolist()
        columns = zip(pixels, units, saved["landmarks"], headrooms, strict=True)
        regions = [Region(*values) for values in columns]
        entries = list(zip(saved["people"].tolist(), regions, strict=True))
        enrolled = int(saved["enrolled"])
        return cls(Modality(str(saved["modality"])), entries[:enrolled], entries[enrolled:])


@cli.command()
def pack(protocol: Path, modality: Modality, out: Path, cropped: bool = False) -> None:
    """Save the regions of 100 people. Every fourth is left out of the gallery, as a stranger."""
    extractor = Extractor(Settings(device="cpu"), modality, cropped=cropped, cache_dir=None)
    shots = read_protocol(protocol)
    people = sorted({shot.person for shot in shots.probes})[:PEOPLE]
    enrolled = set(people) - set(people[::4])
    gallery = [shot for shot in shots.gallery if shot.person in enrolled]
    probes = [
        shot
        for person in people
        for shot in [shot for shot in shots.probes if shot.person == person][:PROBES_EACH]
    ]
    located = (
        [
            (shot.person, found)
            for shot in part
            if isinstance(found := extractor.region(shot), Region)
        ]
        for part in (gallery, probes)
    )
    Pack(modality, *located).save(out)


@dataclass(frozen=True)
class Outcome:
    matched: list[str | None]  # for each probe
    scores: np.ndarray  # each probe's highest


def identify_all(pipeline: Pipeline, enrolling: Pipeline, regions: Pack) -> Outcome:
    """Search a gallery whose templates were extracted by `enrolling`."""
    owners, gallery = zip(*regions.gallery, strict=True)
    index, risk = MemoryIndex(owners, enrolling.extract(gallery)), Settings().identify_risk
    templates = pipeline.extract([region for _, region in regions.probes], for_search_only=True)
    results = [search([Probe(pipeline, index, template)], risk) for template in templates]
    matched = [
        None if template.refusal else decide(evidence, risk)[1]
        for template, evidence in zip(templates, results, strict=True)
    ]
    best = [max(score.similarity for score in photo.people.values()) for (photo,) in results]
    return Outcome(matched, np.array(best))


def compare_outcomes(title: str, reference: Outcome, other: Outcome, truth: list[str]) -> bool:
    """Print the differences. They pass if nobody is misidentified and the scores are close."""
    same = sum(
        ours == theirs for ours, theirs in zip(reference.matched, other.matched, strict=True)
    )
    matches = [(found, person) for found, person in zip(other.matched, truth, strict=True) if found]
    wrong = sum(found != person for found, person in matches)
    difference = np.abs(reference.scores - other.scores)
    print(
        f"  {title}: {same} of {len(truth)} decisions are the CPU's; {len(matches)} matches, "
        f"{wrong} wrong; scores differ by {difference.mean():.4f}, at most {difference.max():.4f}"
    )
    are_close = bool(difference.max() <= MAX_SCORE_DIFFERENCE)
    return not wrong and are_close and same >= MIN_SAME_DECISIONS * len(truth)


def median_seconds(work: Callable[[], object]) -> float:
    """The work returns NumPy arrays, so it has waited for the GPU."""
    work()
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def print_timings(title: str, pipeline: Pipeline, regions: Pack, batch: int) -> None:
    probes = [region for _, region in islice(cycle(regions.probes), batch)]

    def extract(count: int) -> None:
        # New objects, because a region caches its patches.
        fresh = [
            Region(old.pixels, old.unit, old.landmarks, old.headroom) for old in probes[:count]
        ]
        pipeline.extract(fresh, for_search_only=True)

    shortlist = pipeline.extract([region for _, region in regions.gallery[: SEARCH.shortlist_size]])
    templates = pipeline.extract(probes[:16], for_search_only=True)
    reranking = median_seconds(lambda: [pipeline.compare(probe, shortlist) for probe in templates])
    print(
        f"  {title}: {batch / median_seconds(partial(extract, batch)):.0f} photos a second in "
        f"batches; {1000 * median_seconds(partial(extract, 1)):.2f} ms for one; "
        f"{1000 * reranking / len(templates):.2f} ms to re-rank {len(shortlist)} templates"
    )


@cli.command()
def check(packs: list[Path], device: str = "cuda") -> None:
    """Exit with 1 if the device disagrees with the CPU. One thread drives each."""
    tune_process()
    chosen, settings, verdicts = choose_device(device), Settings(), []
    name = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}")
    for regions in map(Pack.load, packs):
        recipe = shipped_recipe(regions.modality, "default", settings)
        if not (calibration := shipped_calibration(recipe.scoring_version)):
            raise SystemExit(f"{recipe.scoring_version} has no calibration, so it matches nobody.")
        cpu, gpu = (
            Pipeline(recipe, Runtime(place, settings.model_dir), calibration)
            for place in (torch.device("cpu"), chosen)
        )
        print(f"{regions.modality}: {len(regions.gallery)} samples, {len(regions.probes)} probes")
        reference, truth = identify_all(cpu, cpu, regions), [person for person, _ in regions.probes]
        for title, enrolling in (("enrolled on the device", gpu), ("enrolled on the CPU", cpu)):
            outcome = identify_all(gpu, enrolling, regions)
            verdicts.append(compare_outcomes(title, reference, outcome, truth))
        print_timings("CPU", cpu, regions, 32)
        print_timings(str(chosen), gpu, regions, GPU_BATCH)
    raise typer.Exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    cli()
