"""A recognition method with its weights and calibration, loaded and ready to use."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
import torch

from app.biometrics.batching import Batcher
from app.biometrics.image import Floats
from app.biometrics.matching.calibration import Calibration
from app.biometrics.matching.matchers import Labels
from app.biometrics.method import Runtime
from app.biometrics.projection import Projection
from app.biometrics.recipe import Recipe, parse_method
from app.biometrics.region import BLANK, Region
from app.biometrics.template import Missing, MissingFlags, Template, stack

BATCH = 8  # regions; a larger batch does not fit into a CPU's cache
GPU_BATCH = 256

type Extraction = Callable[[Sequence[Region]], list[Template]]


class Pipeline:
    """Safe to share between threads."""

    def __init__(self, recipe: Recipe, runtime: Runtime, calibration: Calibration | None) -> None:
        method_type, self._options = parse_method(recipe.modality, recipe.method)
        self.recipe, self.calibration = recipe, calibration
        self.method = method_type(self._options, recipe.weights, runtime)
        self._extract = _in_batches(self.method.extract, runtime.device)
        self._extract_probes = _in_batches(self.method.extract_probes, runtime.device)

    @torch.inference_mode()
    def extract(
        self, regions: Sequence[Region], *, for_search_only: bool = False
    ) -> list[Template]:
        """Templates that are made `for_search_only` are quicker, but cannot be stored."""
        templates = (self._extract_probes if for_search_only else self._extract)(regions)
        if self.recipe.fitted:
            return projected(templates, Projection.of(self.recipe.fitted))
        return templates

    @torch.inference_mode()
    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        return self.method.compare(probe, gallery)

    @torch.inference_mode()
    def compare_fully(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        return self.method.compare_fully(probe, gallery)

    def score(
        self, probe: Template, gallery: Sequence[Template], labels: Labels, *, fully: bool = False
    ) -> tuple[Floats, MissingFlags]:
        """Each template's final score, and the parts that were missing from its comparison."""
        scores = (self.compare_fully if fully else self.compare)(probe, gallery)
        missing = np.fromiter(map(self.method.missing, gallery), np.intp)
        missing |= int(self.method.missing(probe))
        return self.method.pool(scores, gallery, labels, missing == Missing.NOTHING), missing

    def with_calibration(self, calibration: Calibration | None) -> Self:
        """A copy that shares the loaded method."""
        other = copy(self)
        other.calibration = calibration
        return other

    def fit(self, gallery: Sequence[Template]) -> Projection | None:
        """The projection that the method learns from this gallery, if it uses one."""
        return self._options.fit(lambda: torch.from_numpy(stack(gallery)))

    def warm_up(self) -> None:
        """Make the first call, which is slow, before anybody is waiting for it."""
        templates = self.extract([BLANK])
        self.compare(templates[0], templates)


def _in_batches(extract: Extraction, device: torch.device) -> Extraction:
    """On a GPU, concurrent callers share batches. On a CPU, each caller has its own core."""

    def batch_by_batch(regions: Sequence[Region]) -> list[Template]:
        batches = (regions[start : start + BATCH] for start in range(0, len(regions), BATCH))
        return [template for batch in batches for template in extract(batch)]

    return batch_by_batch if device.type == "cpu" else Batcher(extract, GPU_BATCH)


def projected(templates: Sequence[Template], projection: Projection | None) -> list[Template]:
    if projection is None:
        return list(templates)
    vectors = projection(torch.from_numpy(stack(templates))).numpy()
    pairs = zip(templates, vectors, strict=True)
    return [replace(template, vector=vector) for template, vector in pairs]
