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
from app.biometrics.weights import Weights, loaded

PARTS = ("network", "hog", "gender")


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
        return [per_photo(part, shown) for part in parts], shown


class FusedOptions(Options):
    def weight_files(self) -> list[str]:
        return ["eye_network", "gender", "eye_fusion"]


class FusedEyes(Method):
    options_type = FusedOptions

    def __init__(self, options: FusedOptions, weights: Weights, runtime: Runtime) -> None:
        self._parts = Parts(weights, runtime.device)
        self._projections = [
            Projection.of(weights, f"eye_fusion.{p}.", runtime.device) for p in PARTS
        ]
        self._gains = (
            weights["eye_fusion.shares"].float().sqrt().tolist()
        )  # so cosines add by share

    def describe(self, regions: Sequence[Region]) -> list[Template]:
        parts, shown = self._parts(regions)
        scaled = [
            gain * functional.normalize(project(part))
            for part, project, gain in zip(parts, self._projections, self._gains, strict=True)
        ]
        vectors = functional.normalize(torch.cat(scaled, 1)).cpu().numpy()
        return [Template(v, partial=n == 1) for v, n in zip(vectors, shown, strict=True)]
