"""The default palm method: projected IHOL finds a shortlist, and aligned line fields judge it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from app.biometrics.histograms import BINS
from app.biometrics.image import Floats
from app.biometrics.matching.index import Index
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.parameters import SEARCH
from app.biometrics.method import Method, Options, Runtime, VersionInputs
from app.biometrics.palm.alignment import Aligner
from app.biometrics.palm.fields import FIELD_SHAPE, line_fields
from app.biometrics.palm.filters import Bank, line_histograms, log_gabor_bank, smoothing
from app.biometrics.palm.ink import InkFinder
from app.biometrics.palm.locate import colour_square, palm_batch
from app.biometrics.palm.parameters import (
    ALIGNED_SITE_CALIBRATION,
    ALIGNMENT,
    BENDING,
    FILTERS,
    INK_MASK,
    INK_REFUSAL,
    LINE_FEATURES,
    RERANKING,
)
from app.biometrics.projection import Projection
from app.biometrics.region import Region
from app.biometrics.template import Template, cosines, stack
from app.biometrics.weights import Weights, tensors_of

CELL_PX, GRID = 16, 7  # a histogram's cell; its blocks along a side


class LineFilters:
    """Shading goes first. Mirrored at the edge, its slope would be a line that everybody has."""

    def __init__(
        self, device: torch.device, wavelengths_px: Sequence[float] = LINE_FEATURES.wavelengths_px
    ) -> None:
        self._bank = Bank(log_gabor_bank(wavelengths_px).to(device))
        self._blur = smoothing(LINE_FEATURES.shading_sigma_px).to(device)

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
    template_inputs = VersionInputs(3, (FILTERS, LINE_FEATURES, INK_MASK))
    scoring_inputs = VersionInputs(1, (INK_REFUSAL, RERANKING, ALIGNMENT, BENDING))
    site_calibration = ALIGNED_SITE_CALIBRATION

    def __init__(self, options: AlignedOptions, weights: Weights, runtime: Runtime) -> None:
        self._device, self._is_trained = runtime.device, options.shortlist == "trained"
        self._filter = LineFilters(self._device)
        tensors = tensors_of(weights, "palm_projection") or _smooth_patterns().tensors()
        self._projection = Projection.of(tensors, device=self._device)
        self._align = Aligner(self._device)
        self._find_ink = InkFinder(weights, self._device) if self._is_trained else None

    def extract(self, regions: Sequence[Region]) -> list[Template]:
        responses = self._filter(palm_batch(regions, self._device))
        views = self._views(root_histograms(responses)).cpu().numpy()
        bare, refusals = self._bare_points(regions)
        fields = (
            line_fields(responses[:, LINE_FEATURES.field_wavelength_index], bare)
            * LINE_FEATURES.field_levels
        ).round()
        columns = views, fields.to("cpu", torch.int8).numpy(), refusals
        return [
            Template(vectors[0], field.tobytes(), views=vectors[1:], refusal=refusal)
            for vectors, field, refusal in zip(*columns, strict=True)
        ]

    def _bare_points(self, regions: Sequence[Region]) -> tuple[Tensor | float, list[str | None]]:
        if not self._find_ink:
            return 1.0, [None] * len(regions)
        palms = np.stack([colour_square(region) for region in regions])
        return self._find_ink(torch.from_numpy(palms).to(self._device))

    def shortlist[Person](
        self, index: Index[Person], vectors: Floats, count: int, matcher: Matcher
    ) -> list[tuple[Person, Template]]:
        """The recall of an approximate search has been measured only for the trained vectors."""
        return index.nearest(vectors, count, matcher, approximate=self._is_trained)

    def quick_shortlist_sizes(self, top_k: int) -> list[int]:
        return [max(RERANKING.quick_shortlist_size, 2 * top_k)]

    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        levels = np.stack([np.frombuffer(one.detail, np.int8) for one in (probe, *gallery)])
        fields = (
            torch.from_numpy(levels).to(self._device).view(-1, *FIELD_SHAPE)
            / LINE_FEATURES.field_levels
        )
        views = (
            probe.vector[None] if probe.views is None else np.vstack([probe.vector, probe.views])
        )
        nearness = (views @ stack(gallery).T).max(0)
        alike = [
            row
            for row in np.argsort(-nearness)[: ALIGNMENT.finalists].tolist()
            if nearness[row] >= RERANKING.min_favourite_cosine
        ]
        favourites = alike[: RERANKING.favourites if len(gallery) > ALIGNMENT.finalists else None]
        rivals = [
            row
            for row in alike
            if nearness[row]
            >= max(RERANKING.min_rival_cosine, RERANKING.min_rival_share * nearness.max())
        ]
        scores = self._align(fields[0], fields[1:], favourites, rivals).cpu().numpy()
        # As for an overlap: by the root of the bare share, which keeps strangers' scores in place.
        bare = levels.reshape(len(levels), FIELD_SHAPE[0], -1).any(1).mean(1, dtype=np.float32)
        overlap: Floats = bare[1:].clip(max=bare[0]).clip(RERANKING.min_bare_share)
        return np.asarray(np.minimum(scores / np.sqrt(overlap), 1))

    def compare_fully(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """`compare` aligns a group of up to `finalists` templates completely."""
        groups = itertools.batched(gallery, ALIGNMENT.finalists)
        return np.concatenate([self.compare(probe, group) for group in groups])

    def gallery_scores(
        self,
        by_cosine: Floats,
        by_comparison: Callable[[], Floats],
        by_search: Callable[[], Floats],
    ) -> Floats:
        return by_search()

    def pairs_to_compare(self, vectors: Floats) -> NDArray[np.bool_]:
        """Aligning all pairs takes hours. The highest scores are among the nearest vectors."""
        table, count = cosines(vectors, vectors), min(SEARCH.shortlist_size, len(vectors))
        return np.asarray(table >= np.partition(table, -count)[:, -count, None])

    def _views(self, histograms: Tensor) -> Tensor:
        """(n, 1764) -> (n, views, 256): the palm as it is, then as if it had been cut elsewhere."""
        blocks = (histograms - self._projection.mean).view(len(histograms), GRID, GRID, -1)
        padded = functional.pad(blocks, (0, 0, 2, 2, 2, 2))
        moved = [
            padded[:, 2 + y : 2 + y + GRID, 2 + x : 2 + x + GRID] for y, x in RERANKING.view_shifts
        ]
        return functional.normalize(
            torch.stack(moved, 1).flatten(2) @ self._projection.matrix, dim=2
        )


def _smooth_patterns() -> Projection:
    """Learned from nobody: how each orientation's strength varies over the palm, coarsely."""
    waves = torch.from_numpy(dct(np.eye(GRID, dtype=np.float32), norm="ortho"))[:, :6].contiguous()
    bins = (torch.eye(BINS) - 1 / BINS).repeat(4, 1)  # a block's four cells count alike
    matrix = torch.kron(torch.kron(waves, waves)[:, 1:].contiguous(), bins)
    return Projection(torch.zeros(len(matrix)), matrix)
