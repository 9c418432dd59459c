"""The interface of a recognition method: it extracts templates from regions, and compares them.

A new method subclasses `Method`, and is listed in `recipe.METHODS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from app.biometrics.image import Floats
from app.biometrics.matching.index import Index
from app.biometrics.matching.matchers import Labels, Matcher
from app.biometrics.matching.parameters import SITE_CALIBRATION, SiteCalibrationParameters
from app.biometrics.projection import Projection
from app.biometrics.region import Region
from app.biometrics.template import Missing, Template, cosines, stack
from app.biometrics.weights import Weights


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    model_dir: Path


class Options(BaseModel):
    """The settings that an operator writes after a method's name: `ihol:cell=8,dimensions=100`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def weight_files(self) -> list[str]:
        """The shipped weights that the method needs."""
        return []

    def third_party_weights(self, model_dir: Path) -> Path | None:
        """Another file that the templates depend on."""
        return None

    def identity(self) -> str:
        """The text that stands for these options in the template version."""
        return self.model_dump_json()

    def fit(self, read_gallery: Callable[[], Tensor | None]) -> Projection | None:
        """A projection that is learned from the site's own vectors, if the method uses one.

        `read_gallery` is slow. It returns None if the site has too few samples.
        """
        return None


@dataclass(frozen=True)
class VersionInputs:
    """What a version is a hash of, besides options and weights."""

    revision: int  # raise it when a change of code has the effect that a parameter would have
    parameters: tuple[object, ...] = ()


class Method(ABC):
    """Only `__init__` and `extract` are required. The defaults compare vectors by cosine."""

    options_type: ClassVar[type[Options]] = Options
    # A change to these makes new templates incomparable with stored ones.
    template_inputs: ClassVar[VersionInputs] = VersionInputs(1)
    # A change to these moves scores, but stored templates stay valid.
    scoring_inputs: ClassVar[VersionInputs] = VersionInputs(1)
    site_calibration: ClassVar[SiteCalibrationParameters] = SITE_CALIBRATION

    @abstractmethod
    def __init__(self, options: Options, weights: Weights, runtime: Runtime) -> None: ...

    # Extracting

    @abstractmethod
    def extract(self, regions: Sequence[Region]) -> list[Template]: ...

    def extract_probes(self, regions: Sequence[Region]) -> list[Template]:
        """Like `extract`, but may leave out what only a stored template needs."""
        return self.extract(regions)

    def missing(self, template: Template) -> Missing:
        return Missing.NOTHING

    # Searching

    def shortlist[Person](
        self, index: Index[Person], vectors: Floats, count: int, matcher: Matcher
    ) -> list[tuple[Person, Template]]:
        """The templates to compare a probe with, found by its (n, values) `vectors`."""
        return index.nearest(vectors, count, matcher)

    def quick_shortlist_sizes(self, top_k: int) -> list[int]:
        """Shorter shortlists to try first. A confident match in one of them ends the search."""
        return []

    def cohort[Person](
        self, index: Index[Person], probe: Template
    ) -> list[tuple[Person, Template]]:
        """The templates whose scores normalise a comparison with a given person."""
        return []

    # Comparing

    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """A similarity of at most 1 for each template. Unlikely ones may be only estimated."""
        similarities: Floats = cosines(probe.vector[None], stack(gallery))[0]
        return similarities

    def compare_fully(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """Like `compare`, but nothing is estimated. These are the scores of verification."""
        return self.compare(probe, gallery)

    def pool(
        self,
        scores: Floats,
        gallery: Sequence[Template],
        labels: Labels,
        complete: NDArray[np.bool_],
    ) -> Floats:
        """Let one person's samples support each other. `complete` pairs have nothing missing."""
        return scores

    # Evaluating

    def gallery_scores(
        self,
        by_cosine: Floats,
        by_comparison: Callable[[], Floats],
        by_search: Callable[[], Floats],
    ) -> Floats:
        """Pick the quickest way to get the server's scores of a probe against a whole gallery."""
        return by_cosine

    def pairs_to_compare(self, vectors: Floats) -> NDArray[np.bool_]:
        """(n, n): the strangers that an all-pairs evaluation compares. It samples the others."""
        return np.ones((len(vectors), len(vectors)), bool)
