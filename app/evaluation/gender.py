"""The periocular paper's check of its gender network. Only this aggregate is ever reported."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from app.biometrics import weights
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.rois import eye_rois
from app.biometrics.tensors import as_batch
from app.evaluation.extraction import Extractor
from app.evaluation.labels import BadLabels, read_labels
from app.evaluation.metrics import Estimate, Resampler, estimate
from app.evaluation.protocol import Shot


def gender_accuracy(
    extractor: Extractor, shots: Sequence[Shot], labels: Path
) -> dict[str, Estimate]:
    """Return the accuracy overall and for each label. An unusable photo counts as wrong."""
    male = read_labels(labels, "Male")
    if not (shots := [shot for shot in shots if shot.path.stem in male]):
        raise BadLabels(labels, "it names none of these photos.")
    network = weights.load_network(GenderNetwork(), weights.read_shipped(["gender"]), "gender")

    @torch.inference_mode()
    def correct(shot: Shot) -> bool:
        if isinstance(region := extractor.region(shot), str):
            return False
        logits = network.logits(as_batch(eye_rois(region, "canthus")))
        return bool(logits.sum(0).argmax()) == male[shot.path.stem]

    is_correct = np.array(
        extractor.in_batches(lambda batch: list(map(correct, batch)), shots, "Gender")
    )
    men = np.array([male[shot.path.stem] for shot in shots])
    people = np.unique([shot.person for shot in shots], return_inverse=True)[1]
    resampler = Resampler(people)
    groups = {"everybody": men | ~men, "women": ~men, "men": men}
    return {
        name: estimate(resampler.share(is_correct, members))
        for name, members in groups.items()
        if members.any()
    }
