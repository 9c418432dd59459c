"""Kumari and Seeja's method: HOG, an ImageNet network and the gender network, concatenated."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import override

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from app.biometrics.method import Method, Options, Runtime, VersionInputs
from app.biometrics.periocular import backbones
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.parameters import EYE_PATCH, ROIS
from app.biometrics.periocular.rois import Roi, eye_rois, per_photo, roi_hog
from app.biometrics.projection import Projection, standardisation
from app.biometrics.region import Region
from app.biometrics.template import Template
from app.biometrics.tensors import as_batch
from app.biometrics.weights import Weights, load_network


class EnsembleOptions(Options):
    backbone: backbones.Name = "resnet50"
    roi: Roi = "canthus"
    features: str = Field(
        default="hog+cnn+gender", pattern=r"^(hog|cnn|gender)(\+(cnn|gender)){0,2}$"
    )

    @override
    def weight_files(self) -> list[str]:
        return ["gender"]

    @override
    def third_party_weights(self, model_dir: Path) -> Path | None:
        return backbones.weights_file(self.backbone, model_dir) if "cnn" in self.features else None

    @override
    def fit(self, read_gallery: Callable[[], Tensor | None]) -> Projection | None:
        vectors = read_gallery()
        return None if vectors is None else standardisation(vectors)


class HogCnnGender(Method):
    """The two eyes are averaged, because both together would not fit into a pgvector column."""

    options_type = EnsembleOptions
    template_inputs = VersionInputs(1, (EYE_PATCH, ROIS))

    def __init__(self, options: EnsembleOptions, weights: Weights, runtime: Runtime) -> None:
        self._roi, self._device = options.roi, runtime.device
        parts: dict[str, Callable[[Tensor], Tensor]] = {"hog": roi_hog}
        if file := options.third_party_weights(runtime.model_dir):
            parts["cnn"] = backbones.Backbone(options.backbone, file).to(self._device)
        parts["gender"] = load_network(GenderNetwork(), weights, "gender", self._device)
        self._parts = [part for name, part in parts.items() if name in options.features]

    @override
    def extract(self, regions: Sequence[Region]) -> list[Template]:
        eyes = [eye_rois(region, self._roi) for region in regions]
        rois, shown = as_batch(np.concatenate(eyes), self._device), list(map(len, eyes))
        features = torch.cat([part(rois).flatten(1) for part in self._parts], 1)
        vectors = per_photo(features, shown).cpu().numpy()
        return [Template(v, partial=n == 1) for v, n in zip(vectors, shown, strict=True)]
