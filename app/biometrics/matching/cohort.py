"""Cohort normalisation: comparing a score with the same photo's scores for other people.

A camera, or an appearance that many people share, can raise all of a photo's scores. The scores of
the next best people show by how much. After the correction, a stranger's score means the same on
every site and in every group.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from app.biometrics.matching.matchers import Labels, best_per_person
from app.biometrics.matching.parameters import COHORT

Numbers = NDArray[np.float64]


def fisher_z(scores: ArrayLike) -> Numbers:
    """Fisher's z transform. Scores are clipped first, so that it stays finite."""
    clipped: Numbers = np.array(scores, np.float64)
    np.minimum(clipped, 0.9999, out=clipped)
    np.maximum(clipped, -0.9999, out=clipped)
    return np.asarray(np.arctanh(clipped))


def cohort_normalised(
    scores: ArrayLike, kinds: ArrayLike, labels: Labels, templates: int
) -> Numbers:
    """(probes, shortlist) scores -> what they would be on an ordinary site.

    `templates` is the size of the whole gallery. `kinds` holds each comparison's missing flags, and
    a cohort has comparisons of only one kind. The result is NaN where there are too few of them,
    or where the score is NaN.
    """
    z, kinds = fisher_z(scores), np.asarray(kinds)
    result, present = np.full(z.shape, np.nan), ~np.isnan(z)
    if labels.max() < COHORT.min_people:
        return result
    for kind in np.bincount(kinds.ravel()).nonzero()[0]:
        members = present & (kinds == kind)
        best: Numbers = best_per_person(np.where(members, z, -10), labels)
        top: Numbers = np.sort(best)[:, -COHORT.size - 1 :]
        # A person's cohort is `top` without their own score, or without its lowest if they are
        # not in it.
        excluded: Numbers = np.maximum(best, top[:, :1])
        sums: Numbers = top.sum(1, keepdims=True) - excluded
        cohort_mean: Numbers = sums[:, labels] / COHORT.size
        count = templates * members.sum(1, keepdims=True) / present.sum(1, keepdims=True)
        tail_shares = np.arange(1, COHORT.size + 1) / (np.maximum(count, COHORT.min_people) + 1)
        # The cohort's mean on an ordinary site, in standard deviations.
        expected = -ndtri(tail_shares).mean(1, keepdims=True)
        offset = cohort_mean - COHORT.deviation * expected
        spread = COHORT.deviation + COHORT.deviation_growth * np.maximum(offset, COHORT.min_offset)
        has_enough_people = (best > -10).sum(1, keepdims=True) > COHORT.min_people
        np.copyto(result, expected + (z - cohort_mean) / spread, where=members & has_enough_people)
    return np.asarray(np.tanh(COHORT.deviation * result))
