"""Request and response fields that several routes share."""

from typing import Annotated, Any, ClassVar
from uuid import UUID, uuid4, uuid5

from fastapi import Depends, Header, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from app.api.guard import CurrentCaller
from app.biometrics.region import Modality
from app.errors import InvalidRequest
from app.runtime.photos import NoPhoto, Photo
from app.services.callers import Caller

MAX_PHOTOS = 10


Ids = Annotated[list[UUID], Field(max_length=1000)]


class Strict(BaseModel):
    """An unknown or misspelt field is an error. It is not ignored."""

    model_config = ConfigDict(extra="forbid")


class Change(Strict):
    """Omitted fields are not changed. Null is ignored too, unless the field can be cleared."""

    clearable: ClassVar[tuple[str, ...]] = ()

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True).items()
        return {name: value for name, value in given if value is not None or name in self.clearable}


class FromRow(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Named(FromRow):
    id: UUID
    name: str


class Photos(Strict):
    palm: list[UploadFile] = Field(default=[], description="Photos of an open hand.")
    periocular: list[UploadFile] = Field(default=[], description="Photos of a face, masked or not.")
    cropped: bool = Field(
        default=False, description="The photos are already cropped to the region."
    )

    def photos(self, *, at_least_one: bool = True) -> list[Photo]:
        files = [(Modality.PALM, file) for file in self.palm]
        files += [(Modality.PERIOCULAR, file) for file in self.periocular]
        if at_least_one and not files:
            raise NoPhoto
        if len(files) > MAX_PHOTOS:
            raise InvalidRequest("too_many_photos", f"Send at most {MAX_PHOTOS} photos at a time.")
        return [Photo(modality, file.file.read(), self.cropped) for modality, file in files]


class NewIds:
    """Ids for the rows that a request creates. The same Idempotency-Key gives the same ids."""

    def __init__(self, caller: Caller, key: str | None) -> None:
        self._seed = uuid5(caller.key_id, key) if key and caller.key_id else uuid4()

    def of(self, *what: object) -> UUID:
        return uuid5(self._seed, repr(what))


async def _new_ids(
    caller: CurrentCaller,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=200, description="Any unique text. It makes the request safe to retry."),
    ] = None,
) -> NewIds:
    return NewIds(caller, idempotency_key)


CreatedIds = Annotated[NewIds, Depends(_new_ids)]
