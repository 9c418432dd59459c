"""A template: the features of one photo, in the form in which they are stored and compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from app.biometrics.image import Floats
from app.biometrics.region import Region

type MissingFlags = NDArray[np.intp]  # a `Missing` value for each comparison


class Missing(IntFlag):
    """The parts that a photo does not show. Strangers score higher when less is compared."""

    NOTHING = 0
    ONE_EYE = 1
    BROWS = 2


@dataclass(slots=True)  # Not frozen: a search creates hundreds, and frozen ones are 5 times slower.
class Template:
    vector: Floats  # what the gallery is searched by
    detail: bytes = b""  # other data that the method needs for a comparison
    partial: bool = False  # made from one eye
    # The remaining fields are not stored.
    views: Floats | None = None  # (n, values): more vectors to search with, if the first fails
    region: Region | None = None  # lets a method compute more of `detail` when it is needed
    refusal: str | None = None  # a code of `refusals.ADVICE`, if the photo must not be used


def stack(templates: Sequence[Template]) -> Floats:
    """The vectors, as (templates, values)."""
    return np.array([template.vector for template in templates])


def cosines(probes: Floats, gallery: Floats) -> Floats:
    lengths = np.sqrt(np.vecdot(probes, probes)[:, None] * np.vecdot(gallery, gallery))
    return np.asarray(probes @ gallery.T / np.maximum(lengths, 1e-12), np.float32)
