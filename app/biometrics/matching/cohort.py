"""Judging a score against what the same photo scores with everybody else on the site.

One camera, or a look that many people share, lifts all of a photo's scores. The next best people
show by how much, so that a stranger's score means the same on every site and in every group.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from app.biometrics.matching.matchers import Labels, best_per_person
from app.biometrics.matching.parameters import COHORT

Numbers = NDArray[np.float64]


def fisher_z(scores: ArrayLike) -> Numbers:
    limited: Numbers = np.array(scores, np.float64)
    np.minimum(limited, 0.9999, out=limited)
    np.maximum(limited, -0.9999, out=limited)
    return np.asarray(np.arctanh(limited))


def cohort_normalised(
    scores: ArrayLike, kinds: ArrayLike, labels: Labels, templates: int
) -> Numbers:
    """(probes, shortlist) scores -> what they would be on an ordinary site.

    `templates` is the size of the gallery that the shortlist is the top of. Only comparisons of
    one kind form a cohort. The result is NaN where they are too few, or the score is NaN.
    """
    z, kinds = fisher_z(scores), np.asarray(kinds)
    result, present = np.full(z.shape, np.nan), ~np.isnan(z)
    if labels.max() < COHORT.min_people:
        return result
    for kind in np.bincount(kinds.ravel()).nonzero()[0]:
        members = present & (kinds == kind)
        best: Numbers = best_per_person(np.where(members, z, -10), labels)
        top: Numbers = np.sort(best)[:, -COHORT.size - 1 :]
        own: Numbers = np.maximum(best, top[:, :1])  # left out of the cohort, or else the sixth is
        sums: Numbers = top.sum(1, keepdims=True) - own
        others: Numbers = sums[:, labels] / COHORT.size
        count = templates * members.sum(1, keepdims=True) / present.sum(1, keepdims=True)
        places = np.arange(1, COHORT.size + 1) / (np.maximum(count, COHORT.min_people) + 1)
        expected = -ndtri(places).mean(1, keepdims=True)
        spread = COHORT.deviation + COHORT.deviation_growth * np.maximum(
            others - COHORT.deviation * expected, COHORT.min_offset
        )
        enough = (best > -10).sum(1, keepdims=True) > COHORT.min_people
        np.copyto(result, expected + (z - others) / spread, where=members & enough)
    return np.asarray(np.tanh(COHORT.deviation * result))
