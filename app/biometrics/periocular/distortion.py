"""Telling how much of a template describes a fault of the picture, and not the person.

Whatever the eye network was not trained on moves everybody's template the same way, so strangers
who share it score high. A photo's distortion is the mean score that strangers would reach with it
if their photos had the same fault. It is estimated from the activity inside the eye network.
"""

import numpy as np
import torch
from torch import Tensor, nn

from app.biometrics.image import Floats
from app.biometrics.periocular.network import ACTIVITY_SIZE, EMBEDDING_SIZE

# Chosen on KDEF's studio photos under 40 changes. There, strangers are alike to begin with, and
# a fault lifts their scores about twice as far as it does among the training photos.
ORDINARY, SITE_FACTOR = 0.05, 2.0
MAX_DISTORTION = 0.25  # past it a photo is refused, as about 1 in 100 web photos is
MAX_SHARED = 0.9  # for samples that were enrolled before they would have been refused
INPUT_SIZE = ACTIVITY_SIZE + EMBEDDING_SIZE + 2


class DistortionNetwork(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.BatchNorm1d(INPUT_SIZE, eps=1e-4, affine=False),
            nn.Dropout(0.1),
            nn.Linear(INPUT_SIZE, 192),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(192, 64),
            nn.ReLU(),
            nn.Linear(64, 1),
        )


def distortion_inputs(eyes: Tensor, pairs: Tensor) -> Tensor:
    """Rows of `EyeNetwork.with_activity`, and each photo's two row numbers -> (photos, 770)."""
    both = eyes[pairs]
    embeddings, activity = both[..., :EMBEDDING_SIZE], both[..., EMBEDDING_SIZE:].relu().sqrt()
    mean = embeddings.mean(1)
    lengths = embeddings.norm(dim=2).mean(1, keepdim=True), mean.norm(dim=1, keepdim=True)
    return torch.cat([activity.mean(1), mean, *lengths], 1)


def without_shared_distortion(scores: Floats, probe: float, gallery: Floats) -> Floats:
    """Take away the part of each score that a fault common to both photos could explain."""
    if probe <= ORDINARY:
        return scores
    excess = np.sqrt((probe - ORDINARY) * np.maximum(gallery - ORDINARY, 0))
    shared = np.minimum(SITE_FACTOR * excess, MAX_SHARED)
    return np.maximum((scores - shared) / (1 - shared), np.minimum(scores, 0), dtype=np.float32)
