"""Scoring one photo against shortlisted templates, and ordering people over several photos."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from app.biometrics.matching.decision import Evidence, PersonScore, risk_of
from app.biometrics.matching.matchers import (
    Labels,
    Matcher,
    best_per_person,
    negative_distances,
    svm_scores,
)
from app.biometrics.pipeline import Pipeline
from app.biometrics.template import Template, stack
from app.stopwatch import stage


@dataclass(frozen=True)
class Candidate[Person]:
    person: Person
    score: float
    similarity: float
    risk: float
    extrapolated: bool


def score_people[Person](
    pipeline: Pipeline,
    probe: Template,
    gallery: Sequence[tuple[Person, Template]],
    searched: int,
    matcher: Matcher = Matcher.COSINE,
    *,
    enrolled: int = 0,
) -> Evidence[Person]:
    """Score a probe against each person in `gallery`, which is its shortlist.

    `searched` is the number of templates that could have matched. `enrolled` is the number on the
    whole site, and defaults to `searched`.
    """
    modality = pipeline.recipe.modality
    if not gallery:
        return Evidence(modality, searched, {})
    people, labels, templates = _label_people(gallery)
    with stage("re-rank"):
        similarities, missing = pipeline.score(probe, templates, labels)
    rates, measured_to = np.ones(len(people)), 0.0
    if calibration := pipeline.calibration:
        template_rates = calibration.false_match_rates(
            similarities[None], missing[None], labels, enrolled or searched, searched
        )
        np.minimum.at(rates, labels, template_rates[0])
        measured_to = calibration.measured_to
    scores = best = best_per_person(similarities, labels)
    if matcher is Matcher.EUCLIDEAN:
        distances = negative_distances(probe.vector[None], stack(templates), similarities[None])
        scores = best_per_person(distances[0], labels)
    columns = scores, best, rates, np.bincount(labels), rates < measured_to
    person_scores = map(PersonScore, *(column.tolist() for column in columns))
    return Evidence(modality, searched, dict(zip(people, person_scores, strict=True)))


def rescored_by_svm[Person](
    evidence: Evidence[Person], probe: Template, gallery: Sequence[tuple[Person, Template]]
) -> Evidence[Person]:
    """`gallery` holds every template of the people in `evidence`."""
    if not gallery:
        return evidence
    people, labels, templates = _label_people(gallery)
    scores = zip(people, svm_scores(probe.vector[None], stack(templates), labels)[0], strict=True)
    rescored = {
        person: evidence.people[person]._replace(score=float(score)) for person, score in scores
    }
    return replace(evidence, people=rescored)


def _label_people[Person](
    gallery: Sequence[tuple[Person, Template]],
) -> tuple[list[Person], Labels, list[Template]]:
    numbers: dict[Person, int] = {}
    labels = np.array([numbers.setdefault(person, len(numbers)) for person, _ in gallery])
    return list(numbers), labels, [template for _, template in gallery]


def rank[Person](
    photos: Sequence[Evidence[Person]], matcher: Matcher, count: int
) -> list[Candidate[Person]]:
    """The best `count`: by the SVM if it was asked for, else by risk and then by score."""
    ranked = []
    for person in dict.fromkeys(person for photo in photos for person in photo.people):
        results = [photo.people[person] for photo in photos if person in photo.people]
        score = sum(result.score for result in results) / len(results)
        risk = min(1, risk_of(person, photos))
        risk_key = 0 if matcher is Matcher.SVM else round(math.log(risk), 9)
        order = (risk_key, -score)
        ranked.append((order, person, score, risk, results))
    return [
        Candidate(
            person,
            score,
            fmean(result.similarity for result in results),
            risk,
            extrapolated=risk < 1 and any(result.extrapolated for result in results),
        )
        for _, person, score, risk, results in heapq.nsmallest(count, ranked, lambda row: row[0])
    ]
