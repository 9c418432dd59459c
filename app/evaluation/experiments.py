"""The two papers' studies. Each is a list of runs to compare, with notes on how they were made."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from app.biometrics.image import decode
from app.biometrics.matching.matchers import Matcher
from app.biometrics.periocular import backbones
from app.biometrics.periocular.face import FaceFinder
from app.biometrics.region import Modality
from app.errors import LintelError, SetupError
from app.evaluation.alterations import DRAWN_GLASSES, EYEBALLS_HIDDEN, Moved
from app.evaluation.extraction import Extractor
from app.evaluation.labels import read_labels
from app.evaluation.protocol import Protocol, Shot, split
from app.evaluation.scoring import Run

PAPER_METHOD = {Modality.PALM: "ihol", Modality.PERIOCULAR: "hog-cnn-gender"}
FRONTAL_DEGREES = 10
MAX_TRAINING_SAMPLES = 7


@dataclass
class Study:
    """The inputs of an experiment, and the notes that it adds to the report."""

    extractor: Extractor
    labels: Path | None
    seed: int
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


Experiment = Callable[[Study, Run], list[Run]]


def _runs_per_option_value(run: Run, name: str, values: Sequence[object]) -> list[Run]:
    separator = "," if ":" in run.method else ":"
    return [
        replace(run, label=f"{name} {value}", method=f"{run.method}{separator}{name}={value}")
        for value in values
    ]


def _runs_per_probe_group(study: Study, run: Run, groups: dict[str, list[Shot]]) -> list[Run]:
    """One run for each group of probes."""
    enrolled, runs = set(run.protocol.people), []
    for label, probes in groups.items():
        if any(shot.person in enrolled for shot in probes):
            runs.append(replace(run, label=label, protocol=replace(run.protocol, probes=probes)))
        else:
            study.note(f"Left out because there are too few photos: {label}.")
    return runs


def dimensions(_: Study, run: Run) -> list[Run]:
    return _runs_per_option_value(run, "dimensions", (25, 50, 100, 150, 200))


def wavelength(_: Study, run: Run) -> list[Run]:
    return _runs_per_option_value(run, "wavelength", (3, 4, 6, 9, 13))


def orientations(_: Study, run: Run) -> list[Run]:
    return _runs_per_option_value(run, "orientations", (2, 4, 6, 9, 12))


def samples(study: Study, run: Run) -> list[Run]:
    """The probes stay the same, and the gallery grows."""
    protocol = run.protocol
    if len(protocol.gallery) == len(protocol.people):
        photo_counts = Counter(shot.person for shot in protocol.shots)
        max_samples = min(MAX_TRAINING_SAMPLES, max(photo_counts.values()) - 1)
        protocol = split(protocol.name, protocol.shots, study.seed, max(1, max_samples - 1))
        study.note("The gallery had one photo a person, so all the photos were split again.")
    enrolled_counts = Counter(shot.person for shot in protocol.gallery)
    max_samples = min(MAX_TRAINING_SAMPLES, max(enrolled_counts.values()))
    galleries = {
        n: split(protocol.name, protocol.gallery, study.seed, n).gallery
        for n in range(1, max_samples + 1)
    }
    return [
        replace(run, label=f"{count} enrolled", protocol=replace(protocol, gallery=gallery))
        for count, gallery in galleries.items()
    ]


def rotation(study: Study, run: Run) -> list[Run]:
    study.note("Simulated: each probe's region is turned after it has been cut.")
    return [replace(run, label=f"turned {n}°", alter_probes=Moved(degrees=n)) for n in range(6)]


def shift(study: Study, run: Run) -> list[Run]:
    study.note("Simulated: each probe's region is shifted left after it has been cut.")
    return [replace(run, label=f"shifted {n} px", alter_probes=Moved(pixels=n)) for n in range(6)]


def distance(_: Study, run: Run) -> list[Run]:
    return [
        replace(run, label=matcher, matcher=matcher)
        for matcher in (Matcher.COSINE, Matcher.EUCLIDEAN)
    ]


def glasses(study: Study, run: Run) -> list[Run]:
    if not study.labels:
        study.note("Simulated: frames are drawn on the probes. --labels selects real glasses.")
        drawn = replace(run, label="drawn glasses", alter_probes=DRAWN_GLASSES)
        return [replace(run, label="as photographed"), drawn]
    study.note(f"Real glasses, as {study.labels.name} labels the probes.")
    wears_glasses = read_labels(study.labels, "Eyeglasses")
    groups = {
        label: [shot for shot in run.protocol.probes if wears_glasses.get(shot.path.stem) is wanted]
        for label, wanted in (("without glasses", False), ("with glasses", True))
    }
    return _runs_per_probe_group(study, run, groups)


def eyeball(study: Study, run: Run) -> list[Run]:
    study.note("Simulated, as in the paper: the eyeballs are painted over in every photo.")
    hidden = replace(run, alter_probes=EYEBALLS_HIDDEN, alter_gallery=EYEBALLS_HIDDEN)
    return [replace(run, label="as photographed"), replace(hidden, label="eyeballs hidden")]


def pose(study: Study, run: Run) -> list[Run]:
    """Enrol each person's first frontal photos, and use all the others as probes."""
    study.note("Real poses, measured from the face mesh. The photos were split again by pose.")
    finder, protocol = FaceFinder(study.extractor.runtime.model_dir), run.protocol

    def yaw(shot: Shot) -> float:
        if isinstance(study.extractor.region(shot), str):
            return math.nan
        faces = (face for found in finder(decode(shot.path.read_bytes())) for face in found)
        return next((math.degrees(face.yaw) for face in faces), math.nan)

    measured = study.extractor.in_batches(
        lambda shots: list(map(yaw, shots)), protocol.shots, "Poses"
    )
    yaws = dict(zip(protocol.shots, measured, strict=True))
    frontal = [shot for shot in protocol.shots if yaws[shot] < FRONTAL_DEGREES]
    gallery = split(protocol.name, frontal, study.seed).gallery
    not_enrolled = set(protocol.shots) - set(gallery)
    probes = sorted(not_enrolled, key=lambda shot: shot.path)
    people = {shot.person for shot in gallery}
    groups = {
        f"turned {low} to {high}°": [
            shot for shot in probes if low <= yaws[shot] < high and shot.person in people
        ]
        for low, high in ((0, FRONTAL_DEGREES), (FRONTAL_DEGREES, 20), (20, 60))
    }
    return _runs_per_probe_group(
        study, replace(run, protocol=Protocol(protocol.name, gallery, [])), groups
    )


def each_backbone(study: Study, run: Run) -> list[Run]:
    available = []
    for name in get_args(backbones.Name):
        try:
            backbones.weights_file(name, study.extractor.runtime.model_dir)
            available.append(name)
        except SetupError as missing:
            study.note(f"Not run. {missing}")
    return _runs_per_option_value(run, "backbone", available)


def features(_: Study, run: Run) -> list[Run]:
    return _runs_per_option_value(run, "features", ("hog", "cnn", "gender", "hog+cnn+gender"))


EXPERIMENTS: dict[Modality, dict[str, Experiment]] = {
    Modality.PALM: {
        "dimensions": dimensions,
        "wavelength": wavelength,
        "orientations": orientations,
        "samples": samples,
        "rotation": rotation,
        "shift": shift,
        "distance": distance,
    },
    Modality.PERIOCULAR: {
        "glasses": glasses,
        "eyeball": eyeball,
        "pose": pose,
        "backbones": each_backbone,
        "features": features,
    },
}


def plan(study: Study, names: Sequence[str], bases: Sequence[Run]) -> list[Run]:
    """Return the runs of each named experiment on each method. With no names, return `bases`."""
    known = EXPERIMENTS[study.extractor.modality]
    if unknown := set(names) - {*known, "all"}:
        choices = ", ".join([*known, *(["gender"] if "glasses" in known else []), "all"])
        raise LintelError("unknown_experiment", f"There is no {min(unknown)!r}. Use: {choices}.")
    runs = [
        replace(run, label=f"{base.label}, {run.label}" if len(bases) > 1 else run.label)
        for name in (known if "all" in names else names)
        for base in bases
        for run in known[name](study, base)
    ]
    if names and not runs:
        raise LintelError("nothing_to_run", " ".join(study.notes))
    # Several experiments can have the same baseline. Keep one run for each label.
    return list({run.label: run for run in runs or bases}.values())
