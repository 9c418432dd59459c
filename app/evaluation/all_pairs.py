"""Verification of every photo against every other, as palmprint papers report it."""

from collections.abc import Sequence

import numpy as np

from app.biometrics.image import Floats
from app.biometrics.pipeline import projected
from app.biometrics.template import Template, stack
from app.evaluation.extraction import Extractor
from app.evaluation.metrics import Estimate, Resampler, estimate, pair_rates, thresholds_for
from app.evaluation.protocol import BadFolder, Protocol

# All mated pairs are compared, and so are the stranger pairs that the method selects.
# The other stranger pairs are estimated from a random sample of about this size.
SAMPLED_PAIRS = 120_000


def all_pairs(
    extractor: Extractor, protocol: Protocol, method: str, seed: int
) -> dict[str, Estimate]:
    """Return the EER and TAR. Every mated pair with an unusable photo counts as a rejection."""
    pipeline = extractor.pipeline(method)
    features = extractor.features(pipeline, protocol.shots)
    usable = np.array([isinstance(feature, Template) for feature in features])
    templates = [feature for feature in features if isinstance(feature, Template)]
    people = np.unique([shot.person for shot in protocol.shots], return_inverse=True)[1]
    if len(set(people[usable])) < 2:
        raise BadFolder(
            "Fewer than two people have a usable photo. Check --modality and --cropped."
        )
    templates = projected(templates, pipeline.fit(templates))

    same_person, upper_triangle = people[:, None] == people, ~np.tri(len(people), dtype=bool)
    mates = same_person & upper_triangle
    strangers = ~same_person & upper_triangle & usable & usable[:, None]
    near, both_usable = strangers.copy(), np.ix_(usable, usable)
    near[both_usable] &= pipeline.method.pairs_to_compare(stack(templates))
    far = strangers & ~near
    chances = np.random.default_rng(seed).random(far.shape, np.float32)
    sampled = far & (chances * far.sum() < SAMPLED_PAIRS)
    to_compare = (mates | near | sampled)[both_usable]

    def score_row(number: int) -> Floats:
        scores = np.full(len(templates), -np.inf, np.float32)
        if len(columns := np.flatnonzero(to_compare[number])):
            scores[columns] = pipeline.compare_fully(
                templates[number], [templates[i] for i in columns]
            )
        return scores

    def score_rows(batch: Sequence[int]) -> list[Floats]:
        return list(map(score_row, batch))

    scores = np.full(same_person.shape, -np.inf, np.float32)
    scores[both_usable] = extractor.in_batches(score_rows, range(len(templates)), "Comparing")
    resampler, thresholds = Resampler(people, seed), thresholds_for(scores[mates])
    missed = 1 - resampler.reaching(scores, mates, thresholds)
    false_matches = (
        near.sum() * resampler.reaching(scores, near, thresholds)
        + far.sum() * resampler.reaching(scores, sampled, thresholds)
    ) / strangers.sum()
    rates = pair_rates(missed, false_matches, strangers.sum())
    return {name: estimate(rate) for name, rate in rates.items()}
