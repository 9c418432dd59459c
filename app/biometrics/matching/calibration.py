"""From a score to the chance that a stranger's template would reach it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, TypeAdapter
from scipy.special import ndtri

from app.biometrics import weights
from app.biometrics.matching.cohort import Numbers, cohort_normalised, fisher_z
from app.biometrics.matching.matchers import Labels
from app.biometrics.matching.parameters import CURVE
from app.biometrics.template import MissingFlags

FILE = weights.FOLDER / "calibrations.json"

DECADES = np.arange(0.5, 12.5, 0.5)  # a curve has one score for each false-match rate 10**-this

Curve = tuple[float, ...]
Curves = Mapping[int, Curve]  # by missing flags; a comparison without a curve never matches


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True)

    plain: Curves  # safe on any site, so stricter than most need
    cohort: Curves = {}  # for scores that a cohort has normalised
    contradiction: float  # a score below this is clearly not the same palm or the same eyes
    measured_to: float  # smaller false-match rates are extrapolated

    def false_match_rates(
        self,
        scores: ArrayLike,
        missing: MissingFlags,
        labels: Labels,
        templates: int,
        searched: int,
    ) -> Numbers:
        """The false-match rate of each (probes, shortlist) score, in a gallery of size `templates`.

        A cohort cannot detect a stranger who resembles only one person on the site. So the risk
        among `searched` templates is never lower than it would be with only that person enrolled.
        """
        rates = _rates(self.plain, scores, missing)
        if self.cohort:
            normalised = cohort_normalised(scores, missing, labels, templates)
            alone = rates * np.bincount(labels)[labels] / searched
            by_cohort = np.maximum(
                _rates(self.cohort, normalised, missing), np.minimum(alone, rates)
            )
            rates = np.where(np.isnan(normalised), rates, by_cohort)
        return rates

    def no_looser_than(self, other: "Calibration") -> "Calibration":
        """The stricter of the two at every score."""

        def stricter(ours: Curves, theirs: Curves) -> Curves:
            return {
                kind: strictest_curve([curve, ours.get(kind, curve)])
                for kind, curve in theirs.items()
            }

        return Calibration(
            plain=stricter(self.plain, other.plain),
            cohort=stricter(self.cohort, other.cohort),
            contradiction=other.contradiction,
            measured_to=min(self.measured_to, other.measured_to),
        )


CALIBRATIONS = TypeAdapter(dict[str, Calibration])


def shipped_calibration(scoring_version: str) -> Calibration | None:
    """A calibration is valid only for the scoring version that it was fitted on."""
    return CALIBRATIONS.validate_json(FILE.read_bytes()).get(scoring_version)


def fit_curve(strangers: ArrayLike) -> Curve:
    """Use the quantiles of strangers' scores where there are enough, and extrapolate the rest.

    The tail is a straight line between Fisher's z of the score and the normal quantile.
    """
    scores = fisher_z(strangers)
    last = np.log10(len(scores) / CURVE.min_tail_pairs)
    tail = np.linspace(CURVE.tail_start_decades, last, 20)
    slope, start = np.polyfit(-ndtri(10**-tail), np.quantile(scores, 1 - 10**-tail), 1)
    measured = np.quantile(scores, 1 - 10**-DECADES)
    curve = np.where(last >= DECADES, measured, start - slope * ndtri(10**-DECADES))
    return tuple(np.tanh(np.maximum.accumulate(curve)).round(5).tolist())


def strictest_curve(curves: Iterable[Curve], margin: float = 1.0) -> Curve:
    """The curve that holds on every one of the sites, with its z scaled by `margin`."""
    return tuple(np.tanh(margin * fisher_z(list(curves)).max(0)).round(5).tolist())


def _rates(curves: Curves, scores: ArrayLike, missing: MissingFlags) -> Numbers:
    z = fisher_z(scores)
    rates = np.ones(z.shape)
    for kind in curves.keys() & np.bincount(missing.ravel()).nonzero()[0].tolist():
        np.copyto(rates, _rates_on_curve(curves[kind], z), where=missing == kind)
    return rates


def _rates_on_curve(curve: Sequence[float], z: Numbers) -> Numbers:
    """Interpolate the false-match rate at each Fisher z."""
    knots = fisher_z(curve)
    beyond = np.maximum(z / max(knots[-1], 1e-3), 1) ** 2  # extrapolates like a normal tail
    return np.asarray(10.0 ** -np.minimum(np.interp(z, knots, DECADES, left=0) * beyond, 100))
