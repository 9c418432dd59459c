"""Error rates from a table of scores, with intervals from resampling people."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.biometrics.image import Floats

Rates = NDArray[np.float64]

RESAMPLES = 500
MAX_THRESHOLDS = 4000
MAX_RANK = 20
FAR_EXPONENTS = (2, 3, 4, 5, 6)


@dataclass(frozen=True)
class Estimate:
    """Percentages: the value, and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Metrics:
    figures: dict[str, Estimate]
    cmc: Rates  # the share of mates within rank 1, 2, ...
    false_matches: Rates  # the DET curve, by rising threshold
    false_non_matches: Rates


class Resampler:
    """Photos of one person fail together, so people are resampled, not photos."""

    def __init__(self, people: NDArray[np.intp], seed: int = 0) -> None:
        """`people` holds the person of each probe, numbered from 0."""
        self._people, count = people, people.max() + 1
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self._weights = np.vstack([np.ones(count), draws])  # row 0 is the original sample

    def share(self, hits: NDArray[np.bool_], among: NDArray[np.bool_]) -> Rates:
        """For each resample, return the share of the probes in `among` that are in `hits`."""
        counted = [np.bincount(self._people, mask) for mask in (hits & among, among)]
        return np.asarray(self._weights @ counted[0] / np.maximum(self._weights @ counted[1], 1))

    def reaching(self, scores: Floats, among: NDArray[np.bool_], thresholds: Floats) -> Rates:
        """(resamples, thresholds): the share of the scores `among` that reach each threshold."""
        people = np.broadcast_to(self._people.reshape(-1, *[1] * (scores.ndim - 1)), scores.shape)
        bins = len(thresholds) + 1
        cells = people[among] * bins + np.searchsorted(thresholds, scores[among], side="right")
        counts = np.bincount(cells, minlength=self._weights.shape[1] * bins).reshape(-1, bins)
        from_top = (self._weights @ counts)[:, ::-1].cumsum(1)[:, ::-1]
        return np.asarray(from_top[:, 1:] / np.maximum(from_top[:, :1], 1))


def estimate(rates: Rates) -> Estimate:
    low, high = np.quantile(rates[1:], (0.025, 0.975))
    return Estimate(*(round(100 * float(rate), 3) for rate in (rates[0], low, high)))


def own_and_others(table: Floats, truth: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Return each probe's score for its owner, and the table with those scores set to -inf."""
    own = np.arange(table.shape[1]) == truth[:, None]
    return np.where(own, table, -np.inf).max(1), np.where(own, -np.inf, table)


def ranks(table: Floats, truth: NDArray[np.intp]) -> Rates:
    """Return the owner's rank for each probe: the worst rank in a tie, inf if not compared."""
    mates, others = own_and_others(table, truth)
    return np.where(np.isfinite(mates), 1 + (others >= mates[:, None]).sum(1), np.inf)


def measure(
    scores: Floats,
    ranking: Floats,
    truth: NDArray[np.intp],
    usable: NDArray[np.bool_],
    resampler: Resampler,
) -> Metrics:
    """Compute the error rates.

    An unusable probe counts as a miss. It does not count as a stranger, because that would make the
    false match rates look too low.
    """
    mated, owner_ranks = truth >= 0, ranks(ranking, truth)
    mates, others = own_and_others(scores, truth)
    strangers = usable[:, None] & (np.arange(scores.shape[1]) != truth[:, None])
    thresholds = thresholds_for(mates)
    missed = 1 - resampler.reaching(mates, mated, thresholds)
    false_matches = resampler.reaching(others, strangers, thresholds)
    false_alarms = resampler.reaching(others.max(1), usable, thresholds)

    rates = {
        "rank1": resampler.share(owner_ranks == 1, mated),
        "fnir_at_fpir_1pct": _missed_at(missed, false_alarms, 0.01),
        "failed_to_acquire": resampler.share(~usable, np.ones_like(usable)),
        **pair_rates(missed, false_matches, int(strangers.sum())),
    }
    cmc = (owner_ranks[mated, None] <= np.arange(1, min(MAX_RANK, scores.shape[1]) + 1)).mean(0)
    figures = {name: estimate(rate) for name, rate in rates.items()}
    return Metrics(figures, cmc, false_matches[0], missed[0])


def pair_rates(missed: Rates, false_matches: Rates, strangers: int) -> dict[str, Rates]:
    """Return the EER, and the TAR at each FAR that can be measured with `strangers` pairs."""
    rates = {"eer": np.maximum(missed, false_matches).min(1)}
    for exponent in FAR_EXPONENTS:
        if strangers >= 10**exponent:
            limit = 10.0**-exponent
            rates[f"tar_at_far_1e-{exponent}"] = 1 - _missed_at(missed, false_matches, limit)
    return rates


def _missed_at(missed: Rates, errors: Rates, limit: float) -> Rates:
    return np.asarray(np.where(errors <= limit, missed, 1).min(1))


def thresholds_for(mates: Floats) -> Floats:
    """Return the thresholds to try.

    They are the mated scores, because the best threshold is always one of those. If there are too
    many, only some of the high ones are kept.
    """
    levels = np.unique(np.append(mates[np.isfinite(mates)], np.float32(np.inf)))
    if len(levels) <= MAX_THRESHOLDS:
        return levels
    half = MAX_THRESHOLDS // 2
    return np.append(levels[:half], levels[np.linspace(half, len(levels) - 1, half, dtype=int)])
