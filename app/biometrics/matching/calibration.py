"""From a score to the chance that a stranger's template would reach it."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, TypeAdapter
from scipy.stats import norm

from app.biometrics import weights

FILE = weights.FOLDER / "calibrations.json"

DECADES = np.arange(0.5, 12.5, 0.5)  # a curve's scores are reached by 1 stranger pair in 10**this
TAIL_FROM = 1.5  # decades
MIN_TAIL_PAIRS = 10  # a quantile that fewer pairs exceed is not believed

Curve = tuple[float, ...]


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True)

    whole: Curve
    partial: Curve | None = None  # when either template is of one eye
    cut_off: Curve | None = None  # when either photo lacks the brows
    contradiction: float  # a score below this is clearly not the same palm or the same eyes

    def false_match_rates(
        self, scores: ArrayLike, partial: ArrayLike, cut_off: ArrayLike = False
    ) -> NDArray[np.float64]:
        rates = _rates(self.whole, scores)
        for applies, curve in ((partial, self.partial), (cut_off, self.cut_off)):
            if np.any(applies):
                rates = np.where(applies, _rates(curve, scores) if curve else 1.0, rates)
        return rates


CALIBRATIONS = TypeAdapter(dict[str, Calibration])


def shipped_calibration(version: str) -> Calibration | None:
    """A calibration holds only for the exact version whose scores it was fitted on."""
    return CALIBRATIONS.validate_json(FILE.read_bytes()).get(version)


def fit_curve(strangers: ArrayLike) -> Curve:
    """Follow strangers' scores as far as they go, then continue their tail.

    The tail is a straight line between Fisher's z of the score and the normal quantile.
    """
    scores = _fisher(strangers)
    last = np.log10(len(scores) / MIN_TAIL_PAIRS)
    tail = np.linspace(TAIL_FROM, last, 20)
    slope, start = np.polyfit(norm.isf(10**-tail), np.quantile(scores, 1 - 10**-tail), 1)
    seen = np.quantile(scores, 1 - 10**-DECADES)
    curve = np.where(last >= DECADES, seen, start + slope * norm.isf(10**-DECADES))
    return tuple(np.tanh(np.maximum.accumulate(curve)).round(5).tolist())


def safest(curves: Iterable[Curve], margin: float = 1.0) -> Curve:
    """The curve that holds on every one of the sites, with its z scaled by `margin`."""
    return tuple(np.tanh(margin * _fisher(list(curves)).max(0)).round(5).tolist())


def _fisher(scores: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(np.arctanh(np.clip(np.asarray(scores, np.float64), -0.9999, 0.9999)))


def _rates(curve: Sequence[float], scores: ArrayLike) -> NDArray[np.float64]:
    knots, seen = _fisher(curve), _fisher(scores)
    steepness = (DECADES[-1] - DECADES[-2]) / (knots[-1] - knots[-2])
    decades = np.interp(seen, knots, DECADES, left=0) + steepness * np.maximum(seen - knots[-1], 0)
    return np.asarray(10.0 ** -np.minimum(decades, 100))
