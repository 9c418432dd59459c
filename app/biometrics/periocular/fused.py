"""The default periocular method: our eye network, fused with HOG and the gender features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.method import Method, Options, Runtime, Template
from app.biometrics.periocular.eyes import eye_patches
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.network import EyeNetwork
from app.biometrics.periocular.rois import equalised, per_photo, roi_hog
from app.biometrics.projection import Projection
from app.biometrics.region import Region
from app.biometrics.tensors import as_batch
from app.biometrics.weights import Weights, loaded, part

PARTS = ("network", "hog", "gender")
CROWD_FOCUS, CROWD_SHARE = 20.0, 0.7  # more of either lowers strangers' scores, and mates' too


class Parts:
    """The three descriptions of each photo, before projection. All see only the eye patches."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        self._device = device
        self._network = loaded(EyeNetwork(), weights, "eye_network").to(device)
        self._gender = loaded(GenderNetwork(), weights, "gender").to(device)

    def __call__(self, regions: Sequence[Region]) -> tuple[list[Tensor], list[int]]:
        """Return one (photos, values) tensor for each of PARTS, and each photo's number of eyes."""
        eyes = [eye_patches(region) for region in regions]
        patches, shown = np.concatenate(eyes), list(map(len, eyes))
        evened = as_batch(np.stack([equalised(patch) for patch in patches]), self._device)
        learned = self._network(as_batch(patches, self._device))
        parts = learned, roi_hog(evened), self._gender(evened).flatten(1)
        return [per_photo(rows, shown) for rows in parts], shown


def joined(parts: Sequence[Tensor], projections: Sequence[Projection], shares: Tensor) -> Tensor:
    """Unit vectors whose cosine is the parts' cosines, added by share."""
    scaled = [
        share.sqrt() * functional.normalize(project(rows))
        for rows, project, share in zip(parts, projections, shares, strict=True)
    ]
    return functional.normalize(torch.cat(scaled, 1))


def set_apart(vectors: Tensor, crowds: Tensor) -> Tensor:
    """Take away what each vector shares with the crowds, averages of many people, that it is near.

    Otherwise strangers who have a skin tone, an age or glasses in common score high, most of all
    in the groups that the training photos had few of.
    """
    nearness = (CROWD_FOCUS * vectors @ functional.normalize(crowds).T).softmax(1)
    return functional.normalize(vectors - CROWD_SHARE * nearness @ crowds)


class FusedOptions(Options):
    def weight_files(self) -> list[str]:
        return ["eye_network", "gender", "eye_fusion"]


class FusedEyes(Method):
    options_type = FusedOptions

    def __init__(self, options: FusedOptions, weights: Weights, runtime: Runtime) -> None:
        self._parts = Parts(weights, runtime.device)
        fusion = {
            name: one.to(runtime.device).float()
            for name, one in part(weights, "eye_fusion").items()
        }
        self._projections = [Projection.of(fusion, f"{name}.") for name in PARTS]
        self._shares, self._crowds = fusion["shares"], fusion["crowds"]

    def describe(self, regions: Sequence[Region]) -> list[Template]:
        parts, shown = self._parts(regions)
        vectors = set_apart(joined(parts, self._projections, self._shares), self._crowds)
        pairs = zip(vectors.cpu().numpy(), shown, strict=True)
        return [Template(vector, partial=eyes == 1) for vector, eyes in pairs]
