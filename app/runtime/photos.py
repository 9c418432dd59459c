"""An uploaded photo, and what is left of it once its region has been found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.biometrics.image import decode
from app.biometrics.locator import Locator
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality, Region
from app.biometrics.replay import Thumbnail
from app.errors import InvalidRequest
from app.stopwatch import stage


class NoPhoto(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("no_photo", "Attach a file as `palm` or as `periocular`.")


@dataclass(frozen=True)
class Photo:
    modality: Modality
    data: bytes
    cropped: bool = False
    mirrored: bool = False


@dataclass(frozen=True)
class LocatedPhoto:
    """It lives only as long as its request."""

    modality: Modality
    region: Region
    thumbnail: Thumbnail  # for the replay check
    size: tuple[int, int]  # of the photo: width and height

    def without_pixels(self) -> Self:
        """A smaller copy, to send back from a worker process."""
        return replace(self, region=replace(self.region, pixels=self.region.pixels[:0]))


def locate_all(locator: Locator, photos: Sequence[Photo]) -> list[LocatedPhoto]:
    """Raises UnusablePhoto for the first photo that has no usable region, and says which it is."""
    located: list[LocatedPhoto] = []
    for photo in photos:
        try:
            with stage("decode"):
                image = decode(photo.data)
                image = np.ascontiguousarray(image[:, ::-1]) if photo.mirrored else image
            with stage("region"):
                region = locator(image, photo.modality, cropped=photo.cropped)
                size = image.shape[1], image.shape[0]
                located.append(LocatedPhoto(photo.modality, region, Thumbnail.of(image), size))
        except UnusablePhoto as refusal:
            index = sum(earlier.modality is photo.modality for earlier in located)
            refusal.extras.update(field=photo.modality, index=index)
            raise
    return located
