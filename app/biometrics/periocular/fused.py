"""The default periocular method: our eye network, fused with HOG and the gender features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.image import Floats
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
MIN_HEADROOM = 0.45  # eye spacings above the eyes: with less, the brows are cut off
BROWLESS_TOP_PX = 34  # of a patch: a quarter of a spacing above the eye


class Parts:
    """The three descriptions of each photo, before projection. All see only the eye patches."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        self._device = device
        self._network = loaded(EyeNetwork(), weights, "eye_network").to(device)
        self._gender = loaded(GenderNetwork(), weights, "gender").to(device)

    def __call__(
        self, regions: Sequence[Region], top_px: int = 0
    ) -> tuple[list[Tensor], list[int]]:
        """A (photos, values) tensor for each of PARTS, and each photo's number of eyes.

        Rows above `top_px` are lost, as they are when a photo ends there.
        """
        eyes = [eye_patches(region) for region in regions]
        patches, shown = np.concatenate(eyes), list(map(len, eyes))
        patches[:, :top_px] = patches[:, top_px, None]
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
    """A strip may end below the brows, so every photo is also described without them.

    A template's `detail` is a byte that says whether it lacks the brows, then that second vector.
    """

    options_type = FusedOptions
    pooling = 0.1  # gained 2 points of rank-1 on held-out people with three samples each

    def __init__(self, options: FusedOptions, weights: Weights, runtime: Runtime) -> None:
        self._parts = Parts(weights, runtime.device)
        fusion = {
            name: one.to(runtime.device).float()
            for name, one in part(weights, "eye_fusion").items()
        }
        self._projections = [Projection.of(fusion, f"{name}.") for name in PARTS]
        self._shares, self._crowds = fusion["shares"], fusion["crowds"]
        self._browless_mean = fusion["browless_mean"]

    def describe(self, regions: Sequence[Region]) -> list[Template]:
        vectors, shown = self._vectors(regions, 0)
        lower = self._vectors(regions, BROWLESS_TOP_PX)[0] - self._browless_mean
        seconds = functional.normalize(lower).cpu().numpy().astype("<f2")
        templates = []
        for region, vector, second, eyes in zip(
            regions, vectors.cpu(), seconds, shown, strict=True
        ):
            browless = region.headroom < MIN_HEADROOM
            detail = bytes([browless]) + second.tobytes()
            templates.append(Template(vector.numpy(), detail, partial=eyes == 1))
        return templates

    def is_cut_off(self, template: Template) -> bool:
        return bool(template.detail[0])

    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """Leave the brows out of any pair in which one photo lacks them."""
        scores = super().compare(probe, gallery)
        if short := [
            row for row, one in enumerate(gallery) if any(map(self.is_cut_off, (probe, one)))
        ]:
            details = [probe.detail, *(gallery[row].detail for row in short)]
            seconds = np.array([np.frombuffer(one, "<f2", offset=1) for one in details], np.float32)
            scores[short] = seconds[1:] @ seconds[0]
        return scores

    def _vectors(self, regions: Sequence[Region], top_px: int) -> tuple[Tensor, list[int]]:
        parts, shown = self._parts(regions, top_px)
        return set_apart(joined(parts, self._projections, self._shares), self._crowds), shown
