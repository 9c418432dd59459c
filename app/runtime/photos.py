"""An uploaded photo, and what is left of it once its region has been found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.biometrics.image import Pixels, decode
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


type OrRefusal[Result] = Result | UnusablePhoto


def decode_photo(data: bytes, *, mirrored: bool) -> Pixels:
    """The photo as an unmirrored camera would have taken it."""
    with stage("decode"):
        image = decode(data)
        return np.ascontiguousarray(image[:, ::-1]) if mirrored else image


def locate_photo(locator: Locator, photo: Photo) -> OrRefusal[LocatedPhoto]:
    try:
        image = decode_photo(photo.data, mirrored=photo.mirrored)
        with stage("region"):
            region = locator(image, photo.modality, cropped=photo.cropped)
            size = image.shape[1], image.shape[0]
            return LocatedPhoto(photo.modality, region, Thumbnail.of(image), size)
    except UnusablePhoto as refusal:
        return refusal


def require_usable[Result](
    photos: Sequence[Photo | LocatedPhoto], results: Sequence[OrRefusal[Result]]
) -> list[Result]:
    """`results` has one entry for each photo. Raises the first refusal, and says whose it is."""
    usable: list[Result] = []
    for photo, result in zip(photos, results, strict=True):
        if isinstance(result, UnusablePhoto):
            index = sum(earlier.modality is photo.modality for earlier in photos[: len(usable)])
            result.extras.update(field=photo.modality, index=index)
            raise result
        usable.append(result)
    return usable
