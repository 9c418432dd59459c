"""The entries of an import, one per person, and their results."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.biometrics.region import Modality
from app.services.gallery.schemas import Hand
from app.services.people.importing.consent import checked_consent
from app.text import Moment, Text


class ImportPhoto(BaseModel):
    path: str
    modality: Modality
    hand: Hand | None = None


class ImportEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    line: int | None = Field(default=None, description="The line number in the table.")
    external_id: Text
    name: Text
    consent: Annotated[Text, AfterValidator(checked_consent)]
    badges: list[Text] = Field(default=[], max_length=20)
    groups: list[Text] = Field(default=[], max_length=100, description="Group names.")
    active: bool = Field(
        default=True, description="False suspends the person. True does not end a suspension."
    )
    visitor: bool = False
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    photos: list[ImportPhoto] = Field(default=[], max_length=40)


class ImportRefusal(BaseModel):
    line: int | None
    external_id: str
    photo: str | None = Field(default=None, description="Null unless only this photo was refused.")
    code: str
    detail: str


class ImportPlan(BaseModel):
    entries: list[ImportEntry] = []
    refusals: list[ImportRefusal] = []
    ignored_columns: list[str] = []


class ImportResult(BaseModel):
    person: Literal["created", "existing", "refused"]
    limited: bool = Field(default=False, description="Their access was ended or shortened.")
    samples_added: int = 0
    refusals: list[ImportRefusal] = []
