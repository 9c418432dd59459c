"""Scoring one photo against shortlisted templates, and ordering people over several photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Generic

import numpy as np

from app.biometrics.matching.decision import Evidence, Likeness, Person, risk_of
from app.biometrics.matching.matchers import (
    Labels,
    Matcher,
    best_per_person,
    nearness,
    pooled_per_person,
    svm_scores,
)
from app.biometrics.method import Template, stack
from app.biometrics.pipeline import Pipeline


@dataclass(frozen=True)
class Candidate(Generic[Person]):
    person: Person
    score: float
    similarity: float
    risk: float


def weigh(
    pipeline: Pipeline,
    probe: Template,
    gallery: Sequence[tuple[Person, Template]],
    searched: int,
    matcher: Matcher = Matcher.COSINE,
) -> Evidence[Person]:
    modality = pipeline.recipe.modality
    if not gallery:
        return Evidence(modality, searched, {})
    people, labels, templates = _numbered(gallery)
    similarities = pipeline.compare(probe, templates)
    rates = np.ones(len(people))
    if calibration := pipeline.calibration:
        partial = [probe.partial or template.partial for template in templates]
        cut_off = [any(map(pipeline.method.is_cut_off, (probe, one))) for one in templates]
        np.minimum.at(rates, labels, calibration.false_match_rates(similarities, partial, cut_off))
    best = best_per_person(similarities, labels)
    scores = pooled_per_person(similarities, labels, pipeline.method.pooling)
    if matcher is Matcher.EUCLIDEAN:
        distances = nearness(probe.vector[None], stack(templates), similarities[None])
        scores = best_per_person(distances[0], labels)
    columns = scores, best, rates, np.bincount(labels)
    likenesses = map(Likeness, *(column.tolist() for column in columns))
    return Evidence(modality, searched, dict(zip(people, likenesses, strict=True)))


def rescored_by_svm(
    evidence: Evidence[Person], probe: Template, gallery: Sequence[tuple[Person, Template]]
) -> Evidence[Person]:
    """`gallery` holds every template of the people in `evidence`."""
    if not gallery:
        return evidence
    people, labels, templates = _numbered(gallery)
    scores = zip(people, svm_scores(probe.vector[None], stack(templates), labels)[0], strict=True)
    rescored = {one: replace(evidence.people[one], score=float(score)) for one, score in scores}
    return replace(evidence, people=rescored)


def _numbered(
    gallery: Sequence[tuple[Person, Template]],
) -> tuple[list[Person], Labels, list[Template]]:
    numbers: dict[Person, int] = {}
    labels = np.array([numbers.setdefault(person, len(numbers)) for person, _ in gallery])
    return list(numbers), labels, [template for _, template in gallery]


def rank(photos: Sequence[Evidence[Person]], matcher: Matcher) -> list[Candidate[Person]]:
    """Best first: by the SVM if it was asked for, else by risk, and by score where risk ties."""
    candidates = []
    for person in dict.fromkeys(person for photo in photos for person in photo.people):
        seen = [photo.people[person] for photo in photos if person in photo.people]
        score, similarity = fmean(one.score for one in seen), fmean(one.similarity for one in seen)
        candidates.append(Candidate(person, score, similarity, min(1, risk_of(person, photos))))
    by_svm = matcher is Matcher.SVM
    return sorted(
        candidates, key=lambda one: (0 if by_svm else round(np.log(one.risk), 9), -one.score)
    )
