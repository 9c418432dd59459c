"""The parameters of the stages that both modalities share.

Every tunable number that can change a template or a score is a field of a frozen object, with
one object for each stage. A method lists the objects that it depends on, and its versions are
hashes of them. See "Versions" in docs/architecture.md.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DecodingParameters:
    working_side_px: int = 720  # a photo is reduced as long as both sides stay this long
    min_side_px: int = 16


@dataclass(frozen=True)
class DetectionParameters:
    merge_distance: float = 0.6  # in box sides: boxes with closer centres are one object
    centre_spread: float = 0.35  # in image diagonals: this far from the middle, prominence is 1/e
    rival_prominence: float = 0.7  # relative to the first subject; a lesser one is a bystander
    similar_window_distance: float = 0.2  # in window sides, between corresponding corners


@dataclass(frozen=True)
class ExposureParameters:
    min_brightness: int = 18  # grey level of the brightest tenth, so that dark skin passes
    white_level: int = 252
    max_white_share: float = 0.5


@dataclass(frozen=True)
class QualityLimits:
    """The measures are defined by `quality.Quality`."""

    min_contrast: float
    min_sharpness: float
    max_graininess: float
    blank_refusal: str  # the refusal code for a region with nothing in it


DECODING = DecodingParameters()
DETECTION = DetectionParameters()
EXPOSURE = ExposureParameters()
