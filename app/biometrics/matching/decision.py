"""Deciding, at a stated risk of admitting a stranger, whose photos these are."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from app.biometrics.matching.parameters import DECISION
from app.biometrics.region import Modality


class Decision(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    AMBIGUOUS = "ambiguous"


class PersonScore(NamedTuple):
    """One photo against one person's samples."""

    score: float  # the matcher's, for ordering
    similarity: float  # the method's
    false_match_rate: float  # of the best sample; 1 without a calibration
    samples: int
    extrapolated: bool = False  # the rate is smaller than any that was measured


@dataclass(frozen=True)
class Evidence[Person]:
    """What one photo says."""

    modality: Modality
    searched: int  # templates that it could have matched, shortlisted or not
    people: Mapping[Person, PersonScore]


def risk_of[Person](person: Person, photos: Sequence[Evidence[Person]]) -> float:
    """How often, per attempt, a stranger would look this much like somebody. May exceed 1.

    Every frame and every template searched is another chance, so they multiply the rate. Palm
    and eyes are independent, so they are combined by Fisher's method.
    """
    if len(photos) == 1:
        return photos[0].searched * photos[0].people[person].false_match_rate
    by_modality = defaultdict(list)
    for photo in photos:
        if photo.searched:
            by_modality[photo.modality].append(photo)
    chances, share = [], 0.0
    for frames in by_modality.values():
        if seen := [frame.people[person] for frame in frames if person in frame.people]:
            samples = max(likeness.samples for likeness in seen)
            chances.append(len(frames) * samples * min(one.false_match_rate for one in seen))
            share += samples / frames[0].searched / len(by_modality)
    if len(chances) == 1:
        return chances[0] / share
    product = math.prod(min(chance, 1) for chance in chances)
    return product * (1 - math.log(product)) / share


def decide[Person](
    photos: Sequence[Evidence[Person]], max_risk: float, support: float = DECISION.max_photo_rate
) -> tuple[Decision, Person | None]:
    if not (passed := within_risk(photos, max_risk)):
        return Decision.NO_MATCH, None
    (risk, best), *others = passed
    # The second has half as many nines as the best, or twice as many as a match needs.
    if others and others[0][0] <= max(math.sqrt(risk), max_risk**2):
        return Decision.AMBIGUOUS, None
    if len(photos) > 1:
        if any(
            person != best for photo in photos for _, person in within_risk([photo], max_risk)[:1]
        ):
            return Decision.AMBIGUOUS, None
        seen = [photo.people[best] for photo in photos if best in photo.people]
        if any(one.false_match_rate * one.samples > support for one in seen):
            return Decision.NO_MATCH, None
    return Decision.MATCH, best


def within_risk[Person](
    photos: Sequence[Evidence[Person]], max_risk: float
) -> list[tuple[float, Person]]:
    people = dict.fromkeys(person for photo in photos for person in photo.people)
    risks = [(risk_of(person, photos), person) for person in people]
    return sorted((pair for pair in risks if pair[0] <= max_risk), key=lambda pair: pair[0])
