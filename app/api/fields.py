"""Request fields that several routes share."""

import unicodedata
from typing import Annotated

from fastapi import UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from app.biometrics.region import Modality
from app.errors import InvalidRequest
from app.services.site import Photo

MAX_PHOTOS = 10
MAX_TEXT = 200


def _tidy(text: str) -> str:
    """Text that looks the same is stored the same, however it was typed."""
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("must not hold control characters, such as NUL or a line break")
    return unicodedata.normalize("NFC", text)


def _text(min_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=min_length, max_length=MAX_TEXT)


Text = Annotated[str, _text(min_length=1), AfterValidator(_tidy)]
TextOrNothing = Annotated[str, _text(min_length=0), AfterValidator(_tidy)]


class Strict(BaseModel):
    """A misspelt field is an error rather than a silent default."""

    model_config = ConfigDict(extra="forbid")


class Photos(Strict):
    palm: list[UploadFile] = Field(default=[], description="Photos of an open hand.")
    periocular: list[UploadFile] = Field(default=[], description="Photos of a face, masked or not.")
    cropped: bool = Field(default=False, description="The files are ready-cut regions.")

    def photos(self) -> list[Photo]:
        files = [(Modality.PALM, file) for file in self.palm]
        files += [(Modality.PERIOCULAR, file) for file in self.periocular]
        if not files:
            raise InvalidRequest("no_photo", "Attach a file as `palm` or as `periocular`.")
        if len(files) > MAX_PHOTOS:
            raise InvalidRequest("too_many_photos", f"Send at most {MAX_PHOTOS} photos at a time.")
        return [Photo(modality, file.file.read(), self.cropped) for modality, file in files]
