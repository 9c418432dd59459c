"""Verification of every photo against every other, as palmprint papers report it."""

from collections.abc import Sequence

import numpy as np

from app.biometrics.image import Floats
from app.biometrics.method import Template, cosines, stack
from app.biometrics.pipeline import SHORTLIST, Pipeline, projected
from app.evaluation.extraction import Extractor
from app.evaluation.metrics import Estimate, Resampler, estimate, pair_rates, thresholds_for
from app.evaluation.protocol import BadFolder, Protocol

# Aligning millions of pairs takes hours. So each photo's nearest by vector, whoever they are, are
# aligned one by one; the next as a shortlist is; and the rest count as rejected, mates too.
ONE_BY_ONE, AS_SHORTLIST = 64, 576


def all_pairs(
    extractor: Extractor, protocol: Protocol, method: str, seed: int
) -> dict[str, Estimate]:
    """EER and TAR. An unusable photo is rejected by all of its mates."""
    pipeline = extractor.pipeline(method)
    features = extractor.features(pipeline, protocol.shots)
    usable = np.array([isinstance(one, Template) for one in features])
    if usable.sum() < 2:
        raise BadFolder("No usable pair of photos. Check --modality and --cropped.")
    templates = [one for one in features if isinstance(one, Template)]
    if pipeline.method.fits_on_gallery:
        templates = projected(templates, pipeline.fit(templates))
    vectors = stack(templates)

    def rows(batch: Sequence[int]) -> list[Floats]:
        return [_against_later(pipeline, templates, vectors, row) for row in batch]

    scores = np.full((len(usable), len(usable)), -np.inf, np.float32)
    scores[np.ix_(usable, usable)] = extractor.in_batches(rows, range(len(templates)), "Comparing")
    people = np.unique([shot.person for shot in protocol.shots], return_inverse=True)[1]
    same, later = people[:, None] == people, ~np.tri(len(people), dtype=bool)
    mates, strangers = same & later, ~same & later & usable & usable[:, None]
    resampler, thresholds = Resampler(people, seed), thresholds_for(scores[mates])
    missed = 1 - resampler.reaching(scores, mates, thresholds)
    rates = pair_rates(missed, resampler.reaching(scores, strangers, thresholds), strangers.sum())
    return {name: estimate(rate) for name, rate in rates.items()}


def _against_later(
    pipeline: Pipeline, templates: list[Template], vectors: Floats, row: int
) -> Floats:
    probe, scores = templates[row], np.full(len(templates), -np.inf, np.float32)
    if not pipeline.method.reranks:
        parts = [(np.arange(len(templates)), pipeline.compare)]
    else:
        nearest = np.argsort(-cosines(probe.vector[None], vectors)[0])
        starts = range(ONE_BY_ONE, AS_SHORTLIST, 2 * SHORTLIST)
        parts = [(nearest[:ONE_BY_ONE], pipeline.compare_each)]
        parts += [(nearest[start : start + 2 * SHORTLIST], pipeline.compare) for start in starts]
    for columns, compare in parts:
        if len(later := columns[columns > row]):
            scores[later] = compare(probe, [templates[column] for column in later])
    return scores
