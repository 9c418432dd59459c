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


def risk_of[Person](person: Person, evidence: Sequence[Evidence[Person]]) -> float:
    """The expected false matches per attempt for a stranger with these scores. May exceed 1.

    Each frame and each searched template is another chance of a false match, so their numbers
    multiply the rate. Palm and eyes are independent, so they are combined by Fisher's method.
    """
    if len(evidence) == 1:
        return evidence[0].searched * evidence[0].people[person].false_match_rate
    by_modality = defaultdict(list)
    for photo in evidence:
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
    evidence: Sequence[Evidence[Person]],
    risk_level: float,
    max_photo_rate: float = DECISION.max_photo_rate,
) -> tuple[Decision, Person | None]:
    """The decision, and the person if it is a match.

    With several photos, each photo's false-match rate for the person, times the person's samples,
    must be at most `max_photo_rate`.
    """
    if not (passed := within_risk(evidence, risk_level)):
        return Decision.NO_MATCH, None
    (risk, best), *others = passed
    # Ambiguous if the second person also has a very low risk. On a log scale, that is half as far
    # below 1 as the best risk, or twice as far as `risk_level`.
    if others and others[0][0] <= max(math.sqrt(risk), risk_level**2):
        return Decision.AMBIGUOUS, None
    if len(evidence) > 1:
        winners = (
            person for photo in evidence for _, person in within_risk([photo], risk_level)[:1]
        )
        if any(person != best for person in winners):
            return Decision.AMBIGUOUS, None
        scores = [photo.people[best] for photo in evidence if best in photo.people]
        if any(score.false_match_rate * score.samples > max_photo_rate for score in scores):
            return Decision.NO_MATCH, None
    return Decision.MATCH, best


def within_risk[Person](
    evidence: Sequence[Evidence[Person]], risk_level: float
) -> list[tuple[float, Person]]:
    """(risk, person) for everybody whose risk is at most `risk_level`, lowest risk first."""
    people = dict.fromkeys(person for photo in evidence for person in photo.people)
    risks = [(risk_of(person, evidence), person) for person in people]
    return sorted((pair for pair in risks if pair[0] <= risk_level), key=lambda pair: pair[0])
