"""What a recognition method is: regions in, templates out, and a way to compare them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from app.biometrics.image import Floats
from app.biometrics.matching.matchers import Matcher
from app.biometrics.projection import Projection
from app.biometrics.region import Region
from app.biometrics.weights import Weights


class Lack(IntFlag):
    """What a comparison has to do without. The less is compared, the higher strangers score."""

    NOTHING = 0
    AN_EYE = 1
    BROWS = 2


@dataclass(
    slots=True
)  # not frozen, since a search makes hundreds and that costs five times as much
class Template:
    vector: Floats  # searchable
    detail: bytes = b""  # whatever else the method's comparison needs
    partial: bool = False  # made from one eye
    # These are not stored.
    views: Floats | None = None  # (n, values): more vectors to search with, if the first fails
    region: Region | None = None  # in place of a `detail` that is made only if it is needed
    refusal: str | None = None  # a code of ADVICE: it must be neither enrolled nor searched for


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    model_dir: Path


class Options(BaseModel):
    """A method's settings, written after its name: `ihol:cell=8,dimensions=100`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def weight_files(self) -> list[str]:
        """The shipped weights that the method needs."""
        return []

    def outside_weights(self, model_dir: Path) -> Path | None:
        """A third party's file that the templates also depend on."""
        return None

    def identity(self) -> str:
        return self.model_dump_json()


class Method(ABC):
    options_type: ClassVar[type[Options]] = Options
    revision: ClassVar[int] = 1  # raise it when a change of code makes templates incomparable
    reranks: ClassVar[bool] = False  # `compare` is dear, so only a shortlist gets it
    pools: ClassVar[bool] = False  # a person's samples count together, as well as one by one
    by_cohort: ClassVar[bool] = False  # scores are judged against the probe's other scores
    sketches = False  # its vectors' signs have been measured to find the mates in a large gallery
    fits_on_gallery: ClassVar[bool] = False
    matcher: ClassVar[Matcher] = Matcher.COSINE  # what an evaluation ranks with, unless told

    @abstractmethod
    def __init__(self, options: Options, weights: Weights, runtime: Runtime) -> None: ...

    @abstractmethod
    def describe(self, regions: Sequence[Region]) -> list[Template]: ...

    def describe_probes(self, regions: Sequence[Region]) -> list[Template]:
        """For templates that are compared at once, and never stored."""
        return self.describe(regions)

    def fit(self, vectors: Tensor) -> Projection:
        """What the method learns from a site's own gallery, if it `fits_on_gallery`."""
        raise NotImplementedError

    def lacks(self, template: Template) -> Lack:
        return Lack.NOTHING

    def compare(self, probe: Template, gallery: Sequence[Template]) -> Floats:
        """Similarities, at most 1."""
        similarities: Floats = cosines(probe.vector[None], stack(gallery))[0]
        return similarities


def stack(templates: Sequence[Template]) -> Floats:
    return np.array([template.vector for template in templates])


def cosines(probes: Floats, gallery: Floats) -> Floats:
    lengths = np.sqrt(np.vecdot(probes, probes)[:, None] * np.vecdot(gallery, gallery))
    return np.asarray(probes @ gallery.T / np.maximum(lengths, 1e-12), np.float32)
