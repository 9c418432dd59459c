"""The parameters of searching, normalising and deciding. All belong to the scoring version."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchParameters:
    shortlist_size: int = 64  # the templates that are nearest by vector, and are then compared
    contenders: int = 3  # each photo's best people, who are compared with all photos of a request
    svm_penalty: float = 10.0


@dataclass(frozen=True)
class CohortParameters:
    size: int = 5  # the best other people
    min_people: int = 16  # with fewer, the best five are not the tail of the distribution
    # The deviation of strangers' Fisher z, and how it grows when all their scores are higher.
    # With these values the result is nearly normal on every protocol, from 20 people up.
    deviation: float = 0.14
    deviation_growth: float = 0.15
    min_offset: float = -0.05


@dataclass(frozen=True)
class CurveParameters:
    tail_start_decades: float = 1.5  # the tail is fitted from a false-match rate of 10**-1.5
    min_tail_pairs: int = 10  # a quantile that fewer pairs exceed is too noisy to use
    min_pairs: int = 2000  # of one kind of comparison, to fit its curve


@dataclass(frozen=True)
class DecisionParameters:
    # With several photos, each one's false-match rate for the person must be at most this.
    max_photo_rate: float = 0.01
    max_photo_rate_both_modalities: float = 1e-3  # at a door that needs palm and eyes


@dataclass(frozen=True)
class SiteCalibrationParameters:
    max_people: int = 1000
    samples_per_person: int = 3
    references_per_person: int = 3  # of those samples, the ones that strangers are compared with
    margin: float = 1.1  # on Fisher's z, because strangers differ from the enrolled people


SEARCH = SearchParameters()
COHORT = CohortParameters()
CURVE = CurveParameters()
DECISION = DecisionParameters()
SITE_CALIBRATION = SiteCalibrationParameters()
