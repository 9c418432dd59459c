"""The values of the gallery feature."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from app.biometrics.matching.calibration import Calibration
from app.biometrics.matching.cohort import Numbers
from app.biometrics.template import Template
from app.runtime.photos import LocatedPhoto


class Hand(StrEnum):
    LEFT = "left"
    RIGHT = "right"


@dataclass
class PreparedSample:
    """A photo whose slow processing is done, so that storing it holds locks only briefly."""

    id: UUID
    photo: LocatedPhoto
    hand: Hand | None
    packed_region: bytes
    template: Template
    version: str  # of the template


@dataclass(frozen=True)
class SiteFit:
    """A calibration that was fitted to the site's own people."""

    scoring_version: str
    version: str  # of the templates
    people: int
    calibration: Calibration
    loosened: bool


@dataclass(frozen=True)
class CalibrationPreview:
    """A fit, and the risks that would be stated for attempts "before" and "after" it."""

    fit: SiteFit
    strangers: dict[str, Numbers]
    owners: dict[str, Numbers]
