"""The default palm method: projected IHOL finds a shortlist, and aligned line fields score it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Literal, override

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

CELL_PX, GRID = 16, 7  # the side of a histogram cell; the number of blocks along a side


class LineFilters:
    """Removes shading, then applies the line filters.

    The filters mirror the palm at its edges, which would turn shading into a line on every palm.
    """

    def __init__(
        self, device: torch.device, wavelengths_px: Sequence[float] = LINE_FEATURES.wavelengths_px
    ) -> None:
        self._bank = Bank(log_gabor_bank(wavelengths_px).to(device))
        self._blur = smoothing(LINE_FEATURES.shading_sigma_px).to(device)

    def __call__(self, palms: Tensor) -> Tensor:
        return self._bank(palms - self._blur @ palms @ self._blur.T)


def root_histograms(responses: Tensor) -> Tensor:
    """The square root of IHOL, so that the principal lines do not dominate the weaker ones."""
    return line_histograms(responses, CELL_PX).sqrt()


class AlignedOptions(Options):
    shortlist: Literal["trained", "training-free"] = "trained"

    @override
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
        tensors = tensors_of(weights, "palm_projection") or _training_free_projection().tensors()
        self._projection = Projection.of(tensors, device=self._device)
        self._align = Aligner(self._device)
        self._find_ink = InkFinder(weights, self._device) if self._is_trained else None

    @override
    def extract(self, regions: Sequence[Region]) -> list[Template]:
        responses = self._filter(palm_batch(regions, self._device))
        views = self._views(root_histograms(responses)).cpu().numpy()
        bare, refusals = self._ink_free_points(regions)
        field_responses = responses[:, LINE_FEATURES.field_wavelength_index]
        fields = (line_fields(field_responses, bare) * LINE_FEATURES.field_levels).round()
        columns = views, fields.to("cpu", torch.int8).numpy(), refusals
        return [
            Template(vectors[0], field.tobytes(), views=vectors[1:], refusal=refusal)
            for vectors, field, refusal in zip(*columns, strict=True)
        ]

    def _ink_free_points(
        self, regions: Sequence[Region]
    ) -> tuple[Tensor | float, list[str | None]]:
        """An (n, 1, 42, 42) mask of the points without ink, and each region's refusal code."""
        if not self._find_ink:
            return 1.0, [None] * len(regions)
        palms = np.stack([colour_square(region) for region in regions])
        return self._find_ink(torch.from_numpy(palms).to(self._device))

    @override
    def shortlist[Person](
        self, index: Index[Person], vectors: Floats, count: int, matcher: Matcher
    ) -> list[tuple[Person, Template]]:
        """The recall of an approximate search has been measured only for the trained vectors."""
        return index.nearest(vectors, count, matcher, approximate=self._is_trained)

    @override
    def quick_shortlist_sizes(self, top_k: int) -> list[int]:
        return [max(RERANKING.quick_shortlist_size, 2 * top_k)]

    @override
    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        templates = probe, *gallery
        levels = np.stack([np.frombuffer(template.detail, np.int8) for template in templates])
        fields = torch.from_numpy(levels).to(self._device).view(-1, *FIELD_SHAPE)
        fields = fields / LINE_FEATURES.field_levels
        favourites, rivals = _favourites_and_rivals(probe, gallery)
        scores = self._align(fields[0], fields[1:], favourites, rivals).cpu().numpy()
        # Ink reduces the compared area, as a shift does. Dividing by the square root of the share
        # without ink keeps the spread of strangers' scores the same.
        bare = levels.reshape(len(levels), FIELD_SHAPE[0], -1).any(1).mean(1, dtype=np.float32)
        overlap: Floats = bare[1:].clip(max=bare[0]).clip(RERANKING.min_bare_share)
        return np.asarray(np.minimum(scores / np.sqrt(overlap), 1))

    @override
    def compare_fully(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """`compare` aligns a group of up to `finalists` templates completely."""
        groups = itertools.batched(gallery, ALIGNMENT.finalists)
        return np.concatenate([self.compare(probe, group) for group in groups])

    @override
    def gallery_scores(
        self,
        by_cosine: Floats,
        by_comparison: Callable[[], Floats],
        by_search: Callable[[], Floats],
    ) -> Floats:
        return by_search()

    @override
    def pairs_to_compare(self, vectors: Floats) -> NDArray[np.bool_]:
        """Only the nearest vectors, which have the highest scores. All pairs would take hours."""
        table, count = cosines(vectors, vectors), min(SEARCH.shortlist_size, len(vectors))
        return np.asarray(table >= np.partition(table, -count)[:, -count, None])

    def _views(self, histograms: Tensor) -> Tensor:
        """(n, 1764) -> (n, views, 256): the palm's vector, then those of shifted crops."""
        blocks = (histograms - self._projection.mean).view(len(histograms), GRID, GRID, -1)
        padded = functional.pad(blocks, (0, 0, 2, 2, 2, 2))
        moved = [
            padded[:, 2 + y : 2 + y + GRID, 2 + x : 2 + x + GRID] for y, x in RERANKING.view_shifts
        ]
        projected = torch.stack(moved, 1).flatten(2) @ self._projection.matrix
        return functional.normalize(projected, dim=2)


def _favourites_and_rivals(
    probe: Template, gallery: Sequence[Template]
) -> tuple[list[int], list[int]]:
    """The gallery rows that get extra alignment, chosen by cosine. See `RerankingParameters`."""
    views = probe.vector[None] if probe.views is None else np.vstack([probe.vector, probe.views])
    best_cosines = (views @ stack(gallery).T).max(0)
    nearest = np.argsort(-best_cosines)[: ALIGNMENT.finalists].tolist()
    similar = [row for row in nearest if best_cosines[row] >= RERANKING.min_favourite_cosine]
    favourites = similar[: RERANKING.favourites if len(gallery) > ALIGNMENT.finalists else None]
    rival_cosine = max(RERANKING.min_rival_cosine, RERANKING.min_rival_share * best_cosines.max())
    return favourites, [row for row in similar if best_cosines[row] >= rival_cosine]


def _training_free_projection() -> Projection:
    """A projection that needs no training: low frequencies of each orientation's strength."""
    waves = torch.from_numpy(dct(np.eye(GRID, dtype=np.float32), norm="ortho"))[:, :6].contiguous()
    bins = (torch.eye(BINS) - 1 / BINS).repeat(4, 1)  # equal weight for a block's four cells
    matrix = torch.kron(torch.kron(waves, waves)[:, 1:].contiguous(), bins)
    return Projection(torch.zeros(len(matrix)), matrix)
