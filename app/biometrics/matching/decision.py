"""Deciding who is in the photos, at a stated risk of admitting a stranger."""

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

    score: float  # from the matcher; used only for ordering
    similarity: float  # from the method
    false_match_rate: float  # of the best sample; 1 without a calibration
    samples: int
    extrapolated: bool = False  # the rate is smaller than any that was measured


@dataclass(frozen=True)
class Evidence[Person]:
    """One photo's scores against the people on its shortlist."""

    modality: Modality
    searched: int  # templates that it could have matched, shortlisted or not
    people: Mapping[Person, PersonScore]


def risk_of[Person](person: Person, photos: Sequence[Evidence[Person]]) -> float:
    """The expected false matches per attempt for a stranger with these scores. May exceed 1.

    Each frame and each searched template is another chance of a false match, so their numbers
    multiply the rate. Palm and eyes are independent, so they are combined by Fisher's method.
    """
    if len(photos) == 1:
        return photos[0].searched * photos[0].people[person].false_match_rate
    by_modality = defaultdict(list)
    for photo in photos:
        if photo.searched:
            by_modality[photo.modality].append(photo)
    rates, gallery_share = [], 0.0
    for frames in by_modality.values():
        if scores := [frame.people[person] for frame in frames if person in frame.people]:
            samples = max(score.samples for score in scores)
            best_rate = min(score.false_match_rate for score in scores)
            rates.append(len(frames) * samples * best_rate)
            gallery_share += samples / frames[0].searched / len(by_modality)
    if len(rates) == 1:
        return rates[0] / gallery_share
    product = math.prod(min(rate, 1) for rate in rates)
    return product * (1 - math.log(product)) / gallery_share


def decide[Person](
    photos: Sequence[Evidence[Person]], max_risk: float, support: float = DECISION.max_photo_rate
) -> tuple[Decision, Person | None]:
    """The decision, and the person if it is a match.

    With several photos, each one that scored the person must reach the false-match rate `support`.
    """
    if not (passed := within_risk(photos, max_risk)):
        return Decision.NO_MATCH, None
    (risk, best), *others = passed
    # Ambiguous if the second person also has a very low risk. On a log scale, that is half as far
    # below 1 as the best risk, or twice as far as `max_risk`.
    if others and others[0][0] <= max(math.sqrt(risk), max_risk**2):
        return Decision.AMBIGUOUS, None
    if len(photos) > 1:
        winners = (person for photo in photos for _, person in within_risk([photo], max_risk)[:1])
        if any(person != best for person in winners):
            return Decision.AMBIGUOUS, None
        scores = [photo.people[best] for photo in photos if best in photo.people]
        if any(score.false_match_rate * score.samples > support for score in scores):
            return Decision.NO_MATCH, None
    return Decision.MATCH, best


def within_risk[Person](
    photos: Sequence[Evidence[Person]], max_risk: float
) -> list[tuple[float, Person]]:
    """(risk, person) for everybody whose risk is at most `max_risk`, lowest risk first."""
    people = dict.fromkeys(person for photo in photos for person in photo.people)
    risks = [(risk_of(person, photos), person) for person in people]
    return sorted((pair for pair in risks if pair[0] <= max_risk), key=lambda pair: pair[0])
