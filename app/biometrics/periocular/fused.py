"""The default periocular method: our eye network, fused with HOG and the gender features."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import override

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.compiling import compile_graph
from app.biometrics.image import Floats
from app.biometrics.matching.index import Index
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.parameters import SEARCH
from app.biometrics.method import Options, Runtime, VersionInputs
from app.biometrics.periocular.distortion import (
    DistortionNetwork,
    distortion_inputs,
    without_shared_distortion,
)
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.network import EMBEDDING_SIZE, EyeNetwork, compile_eye_network
from app.biometrics.periocular.parameters import DISTORTION, EYE_PATCH, FUSION, ROIS, SERVING
from app.biometrics.periocular.pooling import PoolingMethod
from app.biometrics.periocular.rois import equalised, roi_hog
from app.biometrics.projection import Projection
from app.biometrics.region import BLANK, Region
from app.biometrics.template import Missing, Template
from app.biometrics.tensors import levels
from app.biometrics.weights import Weights, load_network, tensors_of

PARTS = ("network", "hog", "gender")
NO_BROWS_BYTE, DISTORTION_BYTE, HEADER_BYTES = 0, 1, 2  # the start of a template's `detail`
BYTE_LEVELS = 255
_MISSING_FLAGS = (
    (Missing.NOTHING, Missing.BROWS),
    (Missing.ONE_EYE, Missing.ONE_EYE | Missing.BROWS),
)


class Parts:
    """The three feature sets of each photo, before projection. All use only the eye patches."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        self._device = device
        self._network = compile_eye_network(
            load_network(EyeNetwork(), weights, "eye_network", device), device
        )
        self._gender = load_network(GenderNetwork(), weights, "gender", device)

    def inputs(self, regions: Sequence[Region], top_px: int = 0) -> list[Tensor]:
        """The arguments of `__call__`. Rows above `top_px` are replaced, as if the photo ended."""
        eyes = [region.eye_patches for region in regions]
        patches, ends = np.concatenate(eyes), accumulate(map(len, eyes))
        if top_px:
            patches[:, :top_px] = patches[:, top_px, None]
        evened = np.array([equalised(patch) for patch in patches])
        pairs = np.array([(end - len(own), end - 1) for own, end in zip(eyes, ends, strict=True)])
        first, *rest = (
            torch.from_numpy(array).to(self._device) for array in (patches, evened, pairs)
        )
        return [self._network(first), *rest]

    def __call__(self, learned: Tensor, evened: Tensor, pairs: Tensor) -> list[Tensor]:
        """A (photos, values) tensor for each of PARTS.

        `learned` is the eye network's output and `evened` is the patch after CLAHE, one row per
        eye. `pairs` is (photos, 2): the rows of each photo's eyes.
        """
        rois = levels(evened)
        parts = learned[:, :EMBEDDING_SIZE], roi_hog(rois), self._gender(rois).flatten(1)
        return [(rows[pairs[:, 0]] + rows[pairs[:, 1]]) / 2 for rows in parts]


def join_parts(
    parts: Sequence[Tensor], projections: Sequence[Projection], shares: Tensor
) -> Tensor:
    """Unit vectors whose cosine is the sum of the parts' cosines, weighted by `shares`."""
    scaled = [
        share.sqrt() * functional.normalize(project(rows))
        for rows, project, share in zip(parts, projections, shares, strict=True)
    ]
    return functional.normalize(torch.cat(scaled, 1))


def subtract_crowds(vectors: Tensor, crowds: Tensor) -> Tensor:
    """Subtract the nearest crowds from each vector. A crowd is the mean vector of many people.

    Otherwise strangers with the same skin tone, age or glasses score high. The effect is largest
    in groups that are rare in the training photos.
    """
    crowd_weights = (FUSION.crowd_sharpness * vectors @ functional.normalize(crowds).T).softmax(1)
    return functional.normalize(vectors - FUSION.crowd_share * crowd_weights @ crowds)


class Fusion:
    """From the inputs of `parts` to each photo's vector."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        self.parts = Parts(weights, device)
        stored = tensors_of(weights, "eye_fusion")
        tensors = {name: tensor.to(device).float() for name, tensor in stored.items()}
        self._projections = [Projection.of(tensors, f"{name}.") for name in PARTS]
        self._shares, self._crowds = tensors["shares"], tensors["crowds"]
        self.browless_mean = tensors["browless_mean"]

    def __call__(self, *inputs: Tensor) -> Tensor:
        joined = join_parts(self.parts(*inputs), self._projections, self._shares)
        return subtract_crowds(joined, self._crowds)


class FusedOptions(Options):
    @override
    def weight_files(self) -> list[str]:
        return ["eye_network", "gender", "eye_fusion", "eye_distortion"]


class FusedEyes(PoolingMethod):
    """A strip may not show the brows, so a second vector is extracted without them.

    A template's `detail` is one byte that says whether the brows are missing, one byte for the
    distortion, and then that second vector in float16.
    """

    options_type = FusedOptions
    template_inputs = VersionInputs(3, (EYE_PATCH, ROIS, FUSION))
    scoring_inputs = VersionInputs(1, (SERVING, DISTORTION))

    def __init__(self, options: FusedOptions, weights: Weights, runtime: Runtime) -> None:
        fusion = self._fusion = Fusion(weights, runtime.device)
        estimate = load_network(DistortionNetwork(), weights, "eye_distortion", runtime.device)

        def fuse(eyes: Tensor, evened: Tensor, pairs: Tensor) -> Tensor:
            """Each row is a photo's distortion, and then its vector."""
            distortions = estimate(distortion_inputs(eyes, pairs))
            return torch.cat([distortions, fusion(eyes, evened, pairs)], 1)

        self._fuse = compile_graph("eye_fusion", fuse, weights, *fusion.parts.inputs([BLANK]))

    @override
    def extract_probes(self, regions: Sequence[Region]) -> list[Template]:
        rows = self._fuse(*self._fusion.parts.inputs(regions)).cpu().numpy()
        return [
            Template(
                row[1:],
                _detail_header(region, row[0]),
                partial=bool(np.isnan(region.landmarks).any()),
                region=region,
                refusal="eyes_distorted" if row[0] > DISTORTION.max_distortion else None,
            )
            for region, row in zip(regions, rows, strict=True)
        ]

    @override
    def extract(self, regions: Sequence[Region]) -> list[Template]:
        probes, browless = self.extract_probes(regions), self._extract_browless(regions)
        return [
            replace(probe, detail=probe.detail + vector.tobytes(), region=None)
            for probe, vector in zip(probes, browless, strict=True)
        ]

    @override
    def missing(self, template: Template) -> Missing:
        return _MISSING_FLAGS[template.partial][template.detail[NO_BROWS_BYTE]]

    @override
    def shortlist[Person](
        self, index: Index[Person], vectors: Floats, count: int, matcher: Matcher
    ) -> list[tuple[Person, Template]]:
        return index.nearest(vectors, count, matcher, whole_people=True, approximate=True)

    @override
    def cohort[Person](
        self, index: Index[Person], probe: Template
    ) -> list[tuple[Person, Template]]:
        return self.shortlist(index, probe.vector[None], SEARCH.shortlist_size, Matcher.COSINE)

    @override
    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """If the brows are missing from either photo of a pair, compare both without brows."""
        scores = super().compare(probe, gallery)
        browless_rows = [
            row
            for row, template in enumerate(gallery)
            if probe.detail[NO_BROWS_BYTE] or template.detail[NO_BROWS_BYTE]
        ]
        if browless_rows:
            if probe.region:
                probe_vector = self._extract_browless([probe.region])[0]
            else:
                probe_vector = _stored_browless(probe)
            stored = [_stored_browless(gallery[row]) for row in browless_rows]
            scores[browless_rows] = np.array(stored, np.float32) @ probe_vector.astype(np.float32)
        distortions = np.array(
            [template.detail[DISTORTION_BYTE] for template in gallery], np.float32
        )
        return without_shared_distortion(
            scores, probe.detail[DISTORTION_BYTE] / BYTE_LEVELS, distortions / BYTE_LEVELS
        )

    def _extract_browless(self, regions: Sequence[Region]) -> np.ndarray:
        rows = self._fuse(*self._fusion.parts.inputs(regions, FUSION.browless_top_px))
        centred = rows[:, 1:] - self._fusion.browless_mean
        return functional.normalize(centred).cpu().numpy().astype("<f2")


def _detail_header(region: Region, distortion: float) -> bytes:
    """The first two bytes of a template's `detail`."""
    brows_missing = region.headroom < FUSION.min_headroom
    clipped = min(max(distortion, 0), 1)
    return bytes([brows_missing, round(BYTE_LEVELS * clipped)])


def _stored_browless(template: Template) -> np.ndarray:
    return np.frombuffer(template.detail, "<f2", offset=HEADER_BYTES)
