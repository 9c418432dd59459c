"""Estimating how much of a template comes from a fault in the picture, and not from the person.

A fault that the eye network was not trained on changes every template in the same way. So strangers
whose photos share it score high. A photo's distortion is its mean score against strangers' photos
with the same fault. It is estimated from the activations inside the eye network.
"""

import numpy as np
import torch
from torch import Tensor, nn

from app.biometrics.image import Floats
from app.biometrics.periocular.network import ACTIVITY_SIZE, EMBEDDING_SIZE
from app.biometrics.periocular.parameters import DISTORTION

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
    if probe <= DISTORTION.ordinary:
        return scores
    excess = np.sqrt((probe - DISTORTION.ordinary) * np.maximum(gallery - DISTORTION.ordinary, 0))
    shared = np.minimum(DISTORTION.site_factor * excess, DISTORTION.max_shared)
    return np.maximum((scores - shared) / (1 - shared), np.minimum(scores, 0), dtype=np.float32)
