"""Strangers' scores: fitting a calibration to them, and checking one against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.biometrics.matching.calibration import Calibration, Curve, fit_curve
from app.biometrics.matching.cohort import Numbers, cohort_normalised
from app.biometrics.matching.matchers import Labels
from app.biometrics.matching.parameters import CURVE
from app.biometrics.template import MissingFlags

GALLERIES = 40  # drawn at random, to check a calibration at one size


@dataclass(frozen=True)
class StrangerScores:
    scores: Numbers  # (probes, templates); NaN where both are of the same person
    missing: MissingFlags
    labels: Labels  # each template's person

    @classmethod
    def of(
        cls, rows: Sequence[tuple[NDArray[np.float32], MissingFlags]], truth: Labels, labels: Labels
    ) -> Self:
        """`truth` is each probe's person."""
        scores, missing = (np.stack(column) for column in zip(*rows, strict=True))
        same_person = truth[:, None] == labels
        return cls(np.where(same_person, np.nan, scores.astype(float)), missing, labels)

    @property
    def count(self) -> int:
        return int(np.isfinite(self.scores).sum())

    def curves(self, *, by_cohort: bool = False) -> dict[int, Curve]:
        """A curve for each kind of comparison that has enough pairs."""
        scores = self.scores
        if by_cohort:
            scores = cohort_normalised(scores, self.missing, self.labels, len(self.labels))
        kinds = {
            int(k): scores[(self.missing == k) & ~np.isnan(scores)] for k in np.unique(self.missing)
        }
        return {
            kind: fit_curve(values)
            for kind, values in kinds.items()
            if len(values) >= CURVE.min_pairs
        }

    def risks(self, calibration: Calibration, people: int, seed: int = 0) -> Numbers:
        """The reported risk of each stranger's attempt, on random galleries of size `people`."""
        population, rng, reported = int(self.labels.max()) + 1, np.random.default_rng(seed), []
        draws = 1 if people >= population else max(GALLERIES, population // people)
        permutations = [
            rng.permutation(population) for _ in range(draws * people // population + 2)
        ]
        galleries = [
            order[start : start + people]
            for order in permutations
            for start in range(0, max(1, population - people + 1), people)
        ]
        for chosen in galleries[:draws]:
            columns = np.isin(self.labels, chosen)
            labels = np.unique(self.labels[columns], return_inverse=True)[1]
            size = int(columns.sum())
            rows = np.isfinite(self.scores[:, columns]).any(1)
            scores, missing = self.scores[rows][:, columns], self.missing[rows][:, columns]
            rates = calibration.false_match_rates(scores, missing, labels, size, size)
            reported.append(size * np.nanmin(np.where(np.isnan(scores), np.nan, rates), 1))
        return np.concatenate(reported)
