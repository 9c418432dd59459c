"""The default palm method: projected IHOL finds a shortlist, and aligned line fields judge it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.image import Floats
from app.biometrics.method import Method, Options, Runtime, Template
from app.biometrics.palm.alignment import FIELD_SHAPE, Aligner, line_fields
from app.biometrics.palm.filters import line_histograms, log_gabor_bank, respond, smoothing
from app.biometrics.palm.locate import palm_batch
from app.biometrics.projection import Projection
from app.biometrics.region import Region
from app.biometrics.weights import Weights

WAVELENGTHS_PX = (6.0, 10.0, 16.0, 26.0)
FIELD_SCALE = 1  # 10 px: finer told Tongji's training palms apart better, but bore offsets worse
SHADING_SIGMA_PX = 4.0
CELL_PX = 16
FAVOURITES = 2  # nearest by vector: aligned in full, since faint lines can look unpromising
FIELD_LEVELS = 127  # fields are kept as int8


class LineFilters:
    """Shading goes first. Mirrored at the edge, its slope would be a line that everybody has."""

    def __init__(self, device: torch.device) -> None:
        self._bank = log_gabor_bank(WAVELENGTHS_PX).to(device)
        self._blur = smoothing(SHADING_SIGMA_PX).to(device)

    def __call__(self, palms: Tensor) -> Tensor:
        return respond(palms - self._blur @ palms @ self._blur.T, self._bank)


def root_histograms(responses: Tensor) -> Tensor:
    """IHOL under a square root, which keeps the principal lines from drowning the rest."""
    return line_histograms(responses, CELL_PX).sqrt()


class AlignedOptions(Options):
    def weight_files(self) -> list[str]:
        return ["palm_projection"]


class AlignedLines(Method):
    options_type = AlignedOptions
    reranks = True

    def __init__(self, options: AlignedOptions, weights: Weights, runtime: Runtime) -> None:
        self._device = runtime.device
        self._filter = LineFilters(self._device)
        self._project = Projection.of(weights, "palm_projection.", self._device)
        self._align = Aligner(self._device)

    def describe(self, regions: Sequence[Region]) -> list[Template]:
        responses = self._filter(palm_batch(regions, self._device))
        vectors = functional.normalize(self._project(root_histograms(responses))).cpu().numpy()
        fields = (
            (line_fields(responses[:, FIELD_SCALE]) * FIELD_LEVELS).round().to("cpu", torch.int8)
        )
        return [Template(v, f.tobytes()) for v, f in zip(vectors, fields.numpy(), strict=True)]

    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        levels = np.stack([np.frombuffer(one.detail, np.int8) for one in (probe, *gallery)])
        fields = torch.from_numpy(levels).to(self._device).view(-1, *FIELD_SHAPE) / FIELD_LEVELS
        favourites = np.argsort(-super().compare(probe, gallery))[:FAVOURITES].tolist()
        return self._align(fields[0], fields[1:], favourites).cpu().numpy()
