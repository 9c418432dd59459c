"""People and their samples."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from fastapi import File, Query
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from app.api.fields import Photos, Strict, Text, TextOrNothing
from app.api.guard import CurrentSite, guarded_router
from app.api.problems import documented
from app.biometrics.region import Modality
from app.errors import InvalidRequest
from app.services import enrolment, people
from app.store.tables import PersonRow

router = guarded_router("people")

Badges = Annotated[list[Text], Field(max_length=20)]


class NewConsent(Strict):
    method: Text = Field(description="How the person agreed.", examples=["written"])


class NewPerson(Strict):
    external_id: Text = Field(description="Your own identifier, such as a staff number.")
    name: Text
    consent: NewConsent
    badges: Badges = Field(default=[])


class PersonChange(Strict):
    external_id: Text | None = None
    name: Text | None = None
    active: bool | None = Field(default=None, description="False suspends the person.")
    badges: Badges | None = Field(default=None, description="Replaces all of their badges.")


class PeopleQuery(Strict):
    search: TextOrNothing = Field(default="", description="Part of a name or an external_id.")
    external_id: Text | None = Field(default=None, description="Exactly this one.")
    cursor: str | None = Field(default=None, description="The last page's `next_cursor`.")
    limit: int = Field(default=50, ge=1, le=500)


class NewSamples(Photos):
    override: bool = Field(default=False, description="Accept a duplicate or inconsistent sample.")


class Consent(BaseModel):
    method: str
    recorded_at: datetime


class Sample(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    modality: Modality
    created_at: datetime


class Samples(BaseModel):
    samples: list[Sample]


class PersonSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    external_id: str
    name: str
    active: bool


class Person(PersonSummary):
    consent: Consent
    badges: list[str]
    samples: list[Sample]
    created_at: datetime

    @classmethod
    def of(cls, row: PersonRow) -> Self:
        return cls(
            **PersonSummary.model_validate(row).model_dump(),
            consent=Consent(method=row.consent_method, recorded_at=row.consent_at),
            badges=[badge.code for badge in row.badges],
            samples=[Sample.model_validate(sample) for sample in row.samples],
            created_at=row.created_at,
        )


class People(BaseModel):
    items: list[Person]
    next_cursor: str | None


@router.post("/people", status_code=201, responses=documented(409))
def create_person(site: CurrentSite, body: NewPerson) -> Person:
    with site.transaction() as session:
        fields = body.model_dump(exclude={"consent"})
        return Person.of(people.create(session, consent_method=body.consent.method, **fields))


@router.get("/people")
def list_people(site: CurrentSite, query: Annotated[PeopleQuery, Query()]) -> People:
    after = _after(query.cursor) if query.cursor else None
    with site.snapshot() as session:
        rows, more = people.page(session, after=after, **query.model_dump(exclude={"cursor"}))
        cursor = urlsafe_b64encode(rows[-1].external_id.encode()).decode() if more else None
        return People(items=[Person.of(row) for row in rows], next_cursor=cursor)


@router.get("/people/{person_id}", responses=documented(404))
def get_person(site: CurrentSite, person_id: UUID) -> Person:
    with site.snapshot() as session:
        return Person.of(people.get(session, person_id))


@router.patch("/people/{person_id}", responses=documented(404, 409))
def change_person(site: CurrentSite, person_id: UUID, body: PersonChange) -> Person:
    with site.transaction() as session:
        return Person.of(people.update(session, person_id, **body.model_dump()))


@router.delete("/people/{person_id}", status_code=204, responses=documented(404))
def erase_person(site: CurrentSite, person_id: UUID) -> None:
    """Erase the person with their badges, regions and templates."""
    with site.transaction() as session:
        people.erase(session, person_id)


@router.post("/people/{person_id}/samples", status_code=201, responses=documented(404, 409))
def add_samples(site: CurrentSite, person_id: UUID, form: Annotated[NewSamples, File()]) -> Samples:
    """Enrol all of the photos, or none of them."""
    regions = site.locate(form.photos())
    with site.transaction() as session:
        rows = enrolment.enrol(site, session, person_id, regions, override=form.override)
        return Samples(samples=[Sample.model_validate(row) for row in rows])


@router.delete(
    "/people/{person_id}/samples/{sample_id}", status_code=204, responses=documented(404)
)
def erase_sample(site: CurrentSite, person_id: UUID, sample_id: UUID) -> None:
    with site.transaction() as session:
        people.erase_sample(session, person_id, sample_id)


def _after(cursor: str) -> str:
    try:
        return TypeAdapter(Text).validate_python(urlsafe_b64decode(cursor))
    except ValueError as error:
        raise InvalidRequest("invalid_request", "cursor: use a `next_cursor` as given.") from error
