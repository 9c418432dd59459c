"""The default palm method: projected IHOL finds a shortlist, and aligned line fields judge it."""

import itertools
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from app.biometrics.histograms import BINS
from app.biometrics.image import Floats
from app.biometrics.method import Method, Options, Runtime, Template, stack
from app.biometrics.palm.alignment import FINALISTS, Aligner
from app.biometrics.palm.fields import FIELD_SHAPE, line_fields
from app.biometrics.palm.filters import Bank, line_histograms, log_gabor_bank, smoothing
from app.biometrics.palm.locate import colour_square, palm_batch
from app.biometrics.palm.marks import MarkFinder
from app.biometrics.projection import Projection
from app.biometrics.region import Region
from app.biometrics.weights import Weights, part

WAVELENGTHS_PX = (6.0, 10.0, 16.0, 26.0)
FIELD_SCALE = 1  # 10 px: finer told Tongji's training palms apart better, but bore offsets worse
SHADING_SIGMA_PX = 4.0
CELL_PX, GRID = 16, 7  # a histogram's cell; its blocks along a side
# Shifts, in cells, under which a badly cut palm is looked for when the first search finds nobody.
VIEWS = [*itertools.product((0, -1, 1), repeat=2), (0, -2), (0, 2), (-2, 0), (2, 0)]
FAVOURITES = 2  # nearest by vector: aligned in full, since faint lines can look unpromising
ALIKE = 0.28  # the least cosine of a favourite's vector with any of the probe's
# A rival's cosine, and its share of the best. It is aligned even if somebody else already matches.
RIVAL, RIVAL_SHARE = 0.45, 0.7
FIELD_LEVELS = 127  # fields are kept as int8
MIN_BARE_SHARE = 0.5  # a palm that is more covered than this gets no further allowance


class LineFilters:
    """Shading goes first. Mirrored at the edge, its slope would be a line that everybody has."""

    def __init__(
        self, device: torch.device, wavelengths_px: Sequence[float] = WAVELENGTHS_PX
    ) -> None:
        self._bank = Bank(log_gabor_bank(wavelengths_px).to(device))
        self._blur = smoothing(SHADING_SIGMA_PX).to(device)

    def __call__(self, palms: Tensor) -> Tensor:
        return self._bank(palms - self._blur @ palms @ self._blur.T)


def root_histograms(responses: Tensor) -> Tensor:
    """IHOL under a square root, which keeps the principal lines from drowning the rest."""
    return line_histograms(responses, CELL_PX).sqrt()


class AlignedOptions(Options):
    shortlist: Literal["trained", "training-free"] = "trained"

    def weight_files(self) -> list[str]:
        return ["palm_projection", "palm_marks"] if self.shortlist == "trained" else []


class AlignedLines(Method):
    options_type = AlignedOptions
    revision = 3
    reranks = True

    def __init__(self, options: AlignedOptions, weights: Weights, runtime: Runtime) -> None:
        self._device, self.sketches = runtime.device, options.shortlist == "trained"
        self._filter = LineFilters(self._device)
        tensors = part(weights, "palm_projection") or _smooth_patterns().tensors()
        self._projection = Projection.of(tensors, device=self._device)
        self._align = Aligner(self._device)
        self._find_marks = MarkFinder(weights, self._device) if options.weight_files() else None

    def describe(self, regions: Sequence[Region]) -> list[Template]:
        responses = self._filter(palm_batch(regions, self._device))
        views = self._views(root_histograms(responses)).cpu().numpy()
        bare, refusals = self._bare_points(regions)
        fields = (line_fields(responses[:, FIELD_SCALE], bare) * FIELD_LEVELS).round()
        columns = views, fields.to("cpu", torch.int8).numpy(), refusals
        return [
            Template(vectors[0], field.tobytes(), views=vectors[1:], refusal=refusal)
            for vectors, field, refusal in zip(*columns, strict=True)
        ]

    def _bare_points(self, regions: Sequence[Region]) -> tuple[Tensor | float, list[str | None]]:
        if not self._find_marks:
            return 1.0, [None] * len(regions)
        palms = np.stack([colour_square(region) for region in regions])
        return self._find_marks(torch.from_numpy(palms).to(self._device))

    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        levels = np.stack([np.frombuffer(one.detail, np.int8) for one in (probe, *gallery)])
        fields = torch.from_numpy(levels).to(self._device).view(-1, *FIELD_SHAPE) / FIELD_LEVELS
        views = (
            probe.vector[None] if probe.views is None else np.vstack([probe.vector, probe.views])
        )
        cosines = (views @ stack(gallery).T).max(0)
        alike = [row for row in np.argsort(-cosines)[:FINALISTS].tolist() if cosines[row] >= ALIKE]
        favourites = alike[: FAVOURITES if len(gallery) > FINALISTS else None]
        rivals = [row for row in alike if cosines[row] >= max(RIVAL, RIVAL_SHARE * cosines.max())]
        scores = self._align(fields[0], fields[1:], favourites, rivals).cpu().numpy()
        # As for an overlap: by the root of the bare share, which keeps strangers' scores in place.
        bare = levels.reshape(len(levels), FIELD_SHAPE[0], -1).any(1).mean(1, dtype=np.float32)
        overlap: Floats = bare[1:].clip(max=bare[0]).clip(MIN_BARE_SHARE)
        return np.asarray(np.minimum(scores / np.sqrt(overlap), 1))

    def _views(self, histograms: Tensor) -> Tensor:
        """(n, 1764) -> (n, views, 256): the palm as it is, then as if it had been cut elsewhere."""
        blocks = (histograms - self._projection.mean).view(len(histograms), GRID, GRID, -1)
        padded = functional.pad(blocks, (0, 0, 2, 2, 2, 2))
        moved = [padded[:, 2 + y : 2 + y + GRID, 2 + x : 2 + x + GRID] for y, x in VIEWS]
        return functional.normalize(
            torch.stack(moved, 1).flatten(2) @ self._projection.matrix, dim=2
        )


def _smooth_patterns() -> Projection:
    """Learned from nobody: how each orientation's strength varies over the palm, coarsely."""
    waves = torch.from_numpy(dct(np.eye(GRID, dtype=np.float32), norm="ortho"))[:, :6].contiguous()
    bins = (torch.eye(BINS) - 1 / BINS).repeat(4, 1)  # a block's four cells count alike
    matrix = torch.kron(torch.kron(waves, waves)[:, 1:].contiguous(), bins)
    return Projection(torch.zeros(len(matrix)), matrix)
