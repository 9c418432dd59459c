"""People and their consent."""

from base64 import b64encode, urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from fastapi import Query, Response
from pydantic import BaseModel, Field, TypeAdapter

from app.api.etags import IfMatch, Tagged
from app.api.fields import Change, CreatedIds, FromRow, Ids, Named, Strict
from app.api.guard import CurrentCaller, CurrentSite, also_for, guarded_router
from app.api.problems import documented
from app.api.samples import Sample
from app.errors import InvalidRequest
from app.services.audit import service as audit
from app.services.audit.schemas import LoggedEvent
from app.services.callers import Role
from app.services.event_types import EventType
from app.services.people import privacy
from app.services.people import service as people
from app.services.transaction import Transaction
from app.store import people as people_store
from app.store import rows
from app.store.samples import jpeg_of
from app.store.tables import PersonRow
from app.text import Moment, Text, TextOrNothing

router = guarded_router("people")
ENROLLERS, READERS = also_for(Role.ENROLLER), also_for(Role.ENROLLER, Role.AUDITOR)

Badges = Annotated[list[Text], Field(max_length=20)]


class NewConsent(Strict):
    method: Text = Field(description="How the person agreed.", examples=["written"])


class NewPerson(Strict):
    external_id: Text = Field(description="Your own identifier.", examples=["1001"])
    name: Text = Field(examples=["My Name"])
    consent: NewConsent
    badges: Badges = Field(default=[])
    groups: Ids = Field(default=[])
    visitor: bool = Field(
        default=False,
        description="A visitor is erased automatically after `visitor_retention_days`.",
    )
    valid_from: Moment | None = None
    valid_until: Moment | None = None


class PersonChange(Change):
    clearable = ("valid_from", "valid_until")

    external_id: Text | None = None
    name: Text | None = None
    active: bool | None = Field(default=None, description="False suspends the person.")
    badges: Badges | None = Field(
        default=None, description="Badges that are not in this list are revoked."
    )
    groups: Ids | None = Field(default=None, description="Replaces all of their groups.")
    visitor: bool | None = None
    liveness_excused: bool | None = Field(
        default=None, description="With their badge, they are asked for no movement at a door."
    )
    valid_from: Moment | None = None
    valid_until: Moment | None = None


class PeopleQuery(Strict):
    search: TextOrNothing = Field(default="", description="Part of a name or an external_id.")
    external_id: Text | None = Field(
        default=None, description="Only the person with exactly this id."
    )
    cursor: str | None = Field(default=None, description="The previous page's `next_cursor`.")
    limit: int = Field(default=50, ge=1, le=500)


class Consent(BaseModel):
    method: str
    recorded_at: datetime
    withdrawn_at: datetime | None


class PersonSummary(FromRow):
    id: UUID
    external_id: str
    name: str
    active: bool


class Person(PersonSummary, Tagged):
    consent: Consent
    badges: list[str]
    groups: list[Named]
    samples: list[Sample]
    visitor: bool
    liveness_excused: bool
    valid_from: datetime | None
    valid_until: datetime | None
    created_at: datetime

    @classmethod
    def of(cls, row: PersonRow) -> Self:
        consent = Consent(
            method=row.consent_method,
            recorded_at=row.consent_at,
            withdrawn_at=row.consent_withdrawn_at,
        )
        row_fields = {name: getattr(row, name) for name in cls.model_fields if name != "consent"}
        badges = [badge.code for badge in row.badges]
        return cls(**row_fields | {"consent": consent, "badges": badges})


class People(BaseModel):
    items: list[Person]
    next_cursor: str | None


class Export(BaseModel):
    person: Person
    images: dict[UUID, str] = Field(description="Each sample's region: a JPEG, in base64.")
    events: list[LoggedEvent]


@router.post("/people", status_code=201, responses=documented(404, 409), openapi_extra=ENROLLERS)
def create_person(
    site: CurrentSite, caller: CurrentCaller, ids: CreatedIds, response: Response, body: NewPerson
) -> Person:
    fields = body.model_dump(exclude={"consent"})
    with site.transaction(caller) as transaction:
        row = people.create_person(
            transaction, person_id=ids.of("person"), consent_method=body.consent.method, **fields
        )
        return Person.of(rows.reload(transaction.session, row)).with_header(response)


@router.get("/people", openapi_extra=READERS)
def list_people(site: CurrentSite, query: Annotated[PeopleQuery, Query()]) -> People:
    after = _decode_cursor(query.cursor) if query.cursor else None
    with site.snapshot() as session:
        filters = query.model_dump(exclude={"cursor", "limit"})
        found = people_store.page(session, after=after, limit=query.limit + 1, **filters)
        found, has_more = found[: query.limit], len(found) > query.limit
        cursor = urlsafe_b64encode(found[-1].external_id.encode()).decode() if has_more else None
        return People(items=[Person.of(row) for row in found], next_cursor=cursor)


@router.get("/people/{person_id}", responses=documented(404), openapi_extra=READERS)
def get_person(site: CurrentSite, person_id: UUID, response: Response) -> Person:
    with site.snapshot() as session:
        return Person.of(rows.get(session, PersonRow, person_id)).with_header(response)


@router.patch("/people/{person_id}", responses=documented(404, 409, 412), openapi_extra=ENROLLERS)
def change_person(
    site: CurrentSite,
    caller: CurrentCaller,
    person_id: UUID,
    body: PersonChange,
    response: Response,
    if_match: IfMatch = None,
) -> Person:
    """Only an admin can end a suspension, make somebody a visitor, or excuse them."""
    with site.transaction(caller, lock_gallery=body.external_id is not None) as transaction:
        _check_unchanged(transaction, person_id, if_match)
        row = people.update_person(transaction, person_id, **body.changes())
        return Person.of(rows.reload(transaction.session, row)).with_header(response)


@router.delete("/people/{person_id}", status_code=204, responses=documented(404, 412))
def erase_person(
    site: CurrentSite, caller: CurrentCaller, person_id: UUID, if_match: IfMatch = None
) -> None:
    """Erase the person with their badges, regions and templates."""
    with site.transaction(caller, lock_gallery=True) as transaction:
        _check_unchanged(transaction, person_id, if_match)
        privacy.erase_person(transaction, person_id)


@router.put("/people/{person_id}/consent", responses=documented(404, 412), openapi_extra=ENROLLERS)
def give_consent(
    site: CurrentSite,
    caller: CurrentCaller,
    person_id: UUID,
    body: NewConsent,
    response: Response,
    if_match: IfMatch = None,
) -> Person:
    with site.transaction(caller) as transaction:
        _check_unchanged(transaction, person_id, if_match)
        row = privacy.give_consent(transaction, person_id, body.method)
        return Person.of(rows.reload(transaction.session, row)).with_header(response)


@router.delete(
    "/people/{person_id}/consent",
    status_code=204,
    responses=documented(404),
    openapi_extra=ENROLLERS,
)
def withdraw_consent(site: CurrentSite, caller: CurrentCaller, person_id: UUID) -> None:
    """Erase the person's samples, and allow no new ones until they consent again."""
    with site.transaction(caller, lock_gallery=True) as transaction:
        privacy.withdraw_consent(transaction, person_id)


@router.get("/people/{person_id}/export", responses=documented(404))
def export_person(site: CurrentSite, caller: CurrentCaller, person_id: UUID) -> Export:
    """Export all data that is stored about the person."""
    with site.snapshot() as session:
        row, vault = rows.get(session, PersonRow, person_id), site.secrets(session).vault
        person = Person.of(row)
        jpegs = {sample.id: jpeg_of(vault, sample) for sample in row.samples}
        export = Export(
            person=person,
            images={sample_id: b64encode(jpeg).decode() for sample_id, jpeg in jpegs.items()},
            events=audit.list_events(session, person_id=person_id, limit=None),
        )
    with site.transaction(caller) as transaction:
        transaction.record(EventType.PERSON_EXPORTED, person=person_id)
    return export


def _check_unchanged(transaction: Transaction, person_id: UUID, if_match: str | None) -> None:
    if if_match is not None:
        Person.of(rows.get(transaction.session, PersonRow, person_id)).must_match(if_match)


def _decode_cursor(cursor: str) -> str:
    try:
        return TypeAdapter(Text).validate_python(urlsafe_b64decode(cursor))
    except ValueError as error:
        raise InvalidRequest(
            "invalid_request", "cursor: not valid. Send a `next_cursor` value without changing it."
        ) from error
