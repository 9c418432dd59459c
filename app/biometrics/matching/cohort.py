"""Judging a score against what the same photo scores with everybody else on the site.

One camera, or a look that many people share, lifts all of a photo's scores. The next best people
show by how much, so that a stranger's score means the same on every site and in every group.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from app.biometrics.matching.matchers import Labels, best_per_person

Numbers = NDArray[np.float64]

COHORT = 5  # the best other people
MIN_PEOPLE = 16  # with fewer, the best five would not show the tail
# The deviation of strangers' Fisher z, and how it grows as they are lifted. With these, the
# result is close to a normal variate on every protocol, for galleries from 20 people up.
SPREAD, WIDENING, LEAST_LIFT = 0.14, 0.15, -0.05


def fisher(scores: ArrayLike) -> Numbers:
    limited: Numbers = np.array(scores, np.float64)
    np.minimum(limited, 0.9999, out=limited)
    np.maximum(limited, -0.9999, out=limited)
    return np.asarray(np.arctanh(limited))


def normalised(scores: ArrayLike, kinds: ArrayLike, labels: Labels, templates: int) -> Numbers:
    """(probes, shortlist) scores -> what they would be on an ordinary site.

    `templates` is the size of the gallery that the shortlist is the top of. Only comparisons of
    one kind form a cohort. The result is NaN where they are too few, or the score is NaN.
    """
    z, kinds = fisher(scores), np.asarray(kinds)
    result, present = np.full(z.shape, np.nan), ~np.isnan(z)
    if labels.max() < MIN_PEOPLE:
        return result
    for kind in np.bincount(kinds.ravel()).nonzero()[0]:
        members = present & (kinds == kind)
        best: Numbers = best_per_person(np.where(members, z, -10), labels)
        top: Numbers = np.sort(best)[:, -COHORT - 1 :]
        own: Numbers = np.maximum(best, top[:, :1])  # left out of the cohort, or else the sixth is
        sums: Numbers = top.sum(1, keepdims=True) - own
        others: Numbers = sums[:, labels] / COHORT
        count = templates * members.sum(1, keepdims=True) / present.sum(1, keepdims=True)
        places = np.arange(1, COHORT + 1) / (np.maximum(count, MIN_PEOPLE) + 1)
        expected = -ndtri(places).mean(1, keepdims=True)
        spread = SPREAD + WIDENING * np.maximum(others - SPREAD * expected, LEAST_LIFT)
        enough = (best > -10).sum(1, keepdims=True) > MIN_PEOPLE
        np.copyto(result, expected + (z - others) / spread, where=members & enough)
    return np.asarray(np.tanh(SPREAD * result))
