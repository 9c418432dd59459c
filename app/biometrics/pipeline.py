"""The second half of every pipeline: regions become templates, and templates scores."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import torch

from app.biometrics.batching import Batcher
from app.biometrics.image import Floats
from app.biometrics.matching.calibration import Calibration, Lacks
from app.biometrics.method import Runtime, Template, stack
from app.biometrics.palm.parameters import ALIGNMENT
from app.biometrics.projection import Projection
from app.biometrics.recipe import Recipe, parse_method
from app.biometrics.region import BLANK, Region

BATCH = 8  # regions; larger batches fall out of a CPU's cache
GPU_BATCH = 256

Describer = Callable[[Sequence[Region]], list[Template]]


class Pipeline:
    """A recipe, loaded. Safe to share between threads."""

    def __init__(self, recipe: Recipe, runtime: Runtime, calibration: Calibration | None) -> None:
        kind, options = parse_method(recipe.modality, recipe.method)
        self.recipe, self.calibration = recipe, calibration
        self.method = kind(options, recipe.weights, runtime)
        self._describe = _in_batches(self.method.describe, runtime.device)
        self._describe_probes = _in_batches(self.method.describe_probes, runtime.device)

    @torch.inference_mode()
    def describe(self, regions: Sequence[Region], *, probes: bool = False) -> list[Template]:
        templates = (self._describe_probes if probes else self._describe)(regions)
        return (
            projected(templates, Projection.of(self.recipe.fitted))
            if self.recipe.fitted
            else templates
        )

    @torch.inference_mode()
    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        return self.method.compare(probe, gallery)

    def compare_each(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """The scores that verification would give: none is cut short for looking unpromising."""
        if not self.method.reranks:
            return self.compare(probe, gallery)
        groups = (
            gallery[start : start + ALIGNMENT.finalists]
            for start in range(0, len(gallery), ALIGNMENT.finalists)
        )
        return np.concatenate([self.compare(probe, group) for group in groups])

    def under(self, calibration: Calibration | None) -> "Pipeline":
        """The same loaded method, with another calibration."""
        other = copy(self)
        other.calibration = calibration
        return other

    def lacks(self, probe: Template, gallery: Sequence[Template]) -> Lacks:
        lacks = self.method.lacks
        return np.asarray(np.fromiter(map(lacks, gallery), np.intp) | int(lacks(probe)))

    def fit(self, gallery: Sequence[Template]) -> Projection:
        return self.method.fit(torch.from_numpy(stack(gallery)))

    def warm_up(self) -> None:
        """Pay for the first call's allocations and kernel choices before anybody is at the door."""
        templates = self.describe([BLANK])
        self.compare(templates[0], templates)


def _in_batches(describe: Describer, device: torch.device) -> Describer:
    """Callers share a GPU's batches. On the CPU, each has a core of its own."""

    def in_turn(regions: Sequence[Region]) -> list[Template]:
        batches = (regions[start : start + BATCH] for start in range(0, len(regions), BATCH))
        return [template for batch in batches for template in describe(batch)]

    return in_turn if device.type == "cpu" else Batcher(describe, GPU_BATCH)


def projected(templates: Sequence[Template], projection: Projection) -> list[Template]:
    vectors = projection(torch.from_numpy(stack(templates))).numpy()
    return [replace(one, vector=vector) for one, vector in zip(templates, vectors, strict=True)]
