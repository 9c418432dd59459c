"""One run: a method's scores for every probe against every enrolled person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from app.biometrics.image import Floats
from app.biometrics.matching.decision import Evidence, decide
from app.biometrics.matching.index import MemoryIndex
from app.biometrics.matching.matchers import (
    Labels,
    Matcher,
    best_per_person,
    negative_distances,
    svm_scores,
)
from app.biometrics.matching.search import Probe
from app.biometrics.pipeline import Pipeline, projected
from app.biometrics.template import Template, cosines, stack
from app.evaluation.alterations import Alteration
from app.evaluation.cache import Feature
from app.evaluation.extraction import Extractor
from app.evaluation.protocol import BadFolder, Protocol

NOBODY = -1
PAPER_MATCHERS = {"hog-cnn-gender": Matcher.SVM}  # the other methods rank by cosine


@dataclass(frozen=True)
class Run:
    label: str
    protocol: Protocol
    method: str
    matcher: Matcher | None = None  # by default, the method's own
    alter_probes: Alteration | None = None
    alter_gallery: Alteration | None = None
    exhaustive: bool = False  # compare every pair as verification does, with no shortlist


@dataclass(frozen=True)
class Scores:
    """There is a row for each probe and a column for each person. -inf means not compared."""

    run: Run
    matcher: Matcher
    truth: NDArray[np.intp]  # each probe's column, or NOBODY
    scores: Floats  # comparable between probes, so thresholds apply to these
    ranking: Floats  # the matcher's scores, used only to rank people
    usable: NDArray[np.bool_]
    refusals: Counter[str]
    # (probes, 2): the person a door would admit, with and without the probe's owner enrolled.
    admitted: NDArray[np.intp] | None


def score(extractor: Extractor, run: Run) -> Scores:
    pipeline, protocol = extractor.pipeline(run.method), run.protocol
    matcher = run.matcher or PAPER_MATCHERS.get(run.method.partition(":")[0], Matcher.COSINE)
    enrolled = extractor.features(pipeline, protocol.gallery, run.alter_gallery)
    presented = extractor.features(pipeline, protocol.probes, run.alter_probes)
    refusals = Counter(f"enrol:{feature}" for feature in enrolled if isinstance(feature, str))
    refusals += Counter(f"probe:{feature}" for feature in presented if isinstance(feature, str))
    (gallery, kept), (probes, usable) = _usable_templates(enrolled), _usable_templates(presented)
    if not (gallery and probes):
        hint = "Check --modality" + (
            " and --cropped." if extractor.cropped else ", or add --cropped."
        )
        raise BadFolder(f"No usable photo to compare ({refusals.most_common(1)[0][0]}). {hint}")
    projection = pipeline.fit(gallery)
    gallery, probes = projected(gallery, projection), projected(probes, projection)

    columns = {person: column for column, person in enumerate(protocol.people)}
    owners = np.array([columns[shot.person] for shot in protocol.gallery])[kept]
    truth = np.array([columns.get(shot.person, NOBODY) for shot in protocol.probes])
    present, labels = np.unique(owners, return_inverse=True)
    comparer = _Comparer(
        pipeline, gallery, owners, labels, matcher, run.exhaustive, extractor.settings.identify_risk
    )
    pairs = list(zip(probes, truth[usable].tolist(), strict=True))
    rows, decisions = zip(*extractor.in_batches(comparer, pairs, "Comparing"), strict=True)

    def to_full_table(block: Floats) -> Floats:
        full = np.full((len(truth), len(columns)), -np.inf, np.float32)
        full[np.flatnonzero(usable)[:, None], present] = block
        return full

    scores = ranking = to_full_table(np.stack(rows))
    if matcher is Matcher.SVM:
        ranking = to_full_table(svm_scores(stack(probes), stack(gallery), labels))
    admitted = np.full((len(truth), 2), NOBODY)
    admitted[usable] = decisions
    admitted_if_calibrated = admitted if pipeline.calibration else None
    return Scores(run, matcher, truth, scores, ranking, usable, refusals, admitted_if_calibrated)


def _usable_templates(features: Sequence[Feature]) -> tuple[list[Template], NDArray[np.bool_]]:
    templates = [feature for feature in features if isinstance(feature, Template)]
    return templates, np.array([isinstance(feature, Template) for feature in features])


@dataclass
class _Comparer:
    """The server's search, with the gallery in memory."""

    pipeline: Pipeline
    gallery: list[Template]
    owners: NDArray[np.intp]
    labels: Labels
    matcher: Matcher
    exhaustive: bool
    risk: float

    def __post_init__(self) -> None:
        self._vectors = stack(self.gallery)
        self._index = MemoryIndex(self.owners.tolist(), self.gallery)

    def __call__(self, batch: Sequence[tuple[Template, int]]) -> list[tuple[Floats, list[int]]]:
        vectors = stack([probe for probe, _ in batch])
        similarities = cosines(vectors, self._vectors)
        decisions = [
            self._search(*pair, row) for pair, row in zip(batch, similarities, strict=True)
        ]
        if self.matcher is Matcher.EUCLIDEAN:
            similarities = negative_distances(vectors, self._vectors, similarities)
        return list(zip(best_per_person(similarities, self.labels), decisions, strict=True))

    def _search(self, template: Template, owner: int, similarities: Floats) -> list[int]:
        """Put the method's own scores into `similarities`, and return a row of `admitted`."""
        pipeline = self.pipeline

        @cache
        def searches() -> list[Evidence[int]]:
            """Search twice: with the owner enrolled, and without."""
            probe = Probe(pipeline, self._index, template)
            return [probe.identify(self.risk, excluding=person) for person in (None, owner)]

        def by_comparison() -> Floats:
            return pipeline.score(template, self.gallery, self.labels, fully=True)[0]

        def by_search() -> Floats:
            best = np.full(self.owners.max() + 1, -np.inf, np.float32)
            for evidence in reversed(searches()):
                scores = evidence.people
                best[list(scores)] = [score.similarity for score in scores.values()]
            return best[self.owners]

        if self.exhaustive:
            similarities[:] = by_comparison()
        else:
            similarities[:] = pipeline.method.gallery_scores(similarities, by_comparison, by_search)
        if not pipeline.calibration:
            return [NOBODY, NOBODY]
        admitted = (decide([evidence], self.risk)[1] for evidence in searches())
        return [NOBODY if person is None else person for person in admitted]
