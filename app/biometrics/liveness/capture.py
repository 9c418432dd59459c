"""Finding a hand or a face in a door's frame, and keeping only what a decision needs of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from app.biometrics import quality
from app.biometrics.geometry import grey
from app.biometrics.image import Pixels
from app.biometrics.liveness.hand import HandTracker
from app.biometrics.liveness.head import HeadTracker
from app.biometrics.liveness.parameters import CAPTURE, HEAD
from app.biometrics.liveness.tracker import Observation, Tracker
from app.biometrics.locator import Locator
from app.biometrics.pipeline import Pipeline
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality, Region
from app.biometrics.replay import REGION_WIDTH_PX, Thumbnail
from app.biometrics.template import Template


@dataclass(frozen=True)
class Capture:
    """A usable frame, without the frame."""

    modality: Modality
    template: Template
    region: Region  # reduced to the grey thumbnail that the replay check needs
    thumbnail: Thumbnail
    size: tuple[int, int]  # of the frame: width and height
    sharpness: float
    subject: Observation | None  # None for a ready-cut region


class Sensor:
    """The models that look at a door's frames."""

    def __init__(
        self, locator: Locator, pipelines: Mapping[Modality, Pipeline], *, cropped: bool = False
    ) -> None:
        self._locator, self.pipelines, self._cropped = locator, pipelines, cropped
        self.hands = HandTracker(locator.hands, pipelines[Modality.PALM])
        heads = HeadTracker(locator.faces, locator.corners, pipelines[Modality.PERIOCULAR])
        self.trackers: dict[Modality, Tracker[Any]] = {
            Modality.PALM: self.hands,
            Modality.PERIOCULAR: heads,
        }

    def find_and_capture(self, image: Pixels, modality: Modality) -> Capture:
        """Raises UnusablePhoto unless the frame shows one subject, at rest."""
        if self._cropped:
            return self.capture(image, modality, None)
        tracker = self.trackers[modality]
        subject = tracker.find(image)
        if tracker.sees_another(image, subject):
            raise UnusablePhoto(_SEVERAL[modality])
        if modality is Modality.PERIOCULAR and abs(subject.pose).max() > HEAD.max_start_angle:
            raise UnusablePhoto("face_turned")
        return self.capture(image, modality, subject)

    def capture(self, image: Pixels, modality: Modality, subject: Observation | None) -> Capture:
        """The region is found as in any photo, so that the calibration holds for it."""
        region = self._locator(image, modality, cropped=self._cropped)
        if subject and not _is_region_of(subject, region):
            raise UnusablePhoto(_SEVERAL[modality])
        template = self.pipelines[modality].extract([region])[0]
        if template.refusal:
            raise UnusablePhoto(region.warning or template.refusal)
        if subject:  # shifted views are large, and only a badly cut palm needs them
            template = replace(template, views=None)
        levels = grey(region.pixels)
        size = REGION_WIDTH_PX, round(REGION_WIDTH_PX * levels.shape[0] / levels.shape[1])
        small = np.asarray(cv2.resize(levels, size, interpolation=cv2.INTER_AREA), np.uint8)
        sharpness = quality.measure(levels).sharpness
        reduced, thumbnail = replace(region, pixels=small), Thumbnail.of(image)
        frame_size = image.shape[1], image.shape[0]
        return Capture(modality, template, reduced, thumbnail, frame_size, sharpness, subject)


_SEVERAL = {Modality.PALM: "several_hands", Modality.PERIOCULAR: "several_faces"}


def _is_region_of(subject: Observation, region: Region) -> bool:
    """Otherwise one person could move while the picture of another is recognised."""
    assert region.outline is not None
    offset = math.dist(region.outline.mean(0), subject.centre)
    return offset < CAPTURE.max_region_offset * subject.size


def is_steady(captures: list[Capture]) -> bool:
    """Whether the subject has stopped, rather than walking up or past."""
    first, last = captures[0].subject, captures[-1].subject
    if len(captures) < CAPTURE.steady_frames:
        return False
    if not (first and last):
        return True
    has_grown = abs(math.log(last.size / first.size)) > CAPTURE.max_growth
    return not has_grown and math.dist(first.centre, last.centre) < CAPTURE.max_shift * last.size


def sharpest(captures: list[Capture]) -> list[Capture]:
    best = sorted(captures, key=lambda capture: -capture.sharpness)[: CAPTURE.kept_frames]
    return [replace(capture, subject=None) for capture in best]
