"""Queries about people."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session, selectinload

from app.store.direct import Driver
from app.store.tables import PersonRow

_STATUSES = """
    SELECT id, external_id, name, active, valid_from, valid_until, liveness_excused FROM people
    WHERE id = ANY(%s) AND consent_withdrawn_at IS NULL"""


class PersonStatus(NamedTuple):
    """The columns that a decision needs."""

    id: UUID
    external_id: str
    name: str
    active: bool
    valid_from: datetime | None
    valid_until: datetime | None
    liveness_excused: bool


def find_id(
    connection: Driver,
    *,
    person_id: UUID | None = None,
    external_id: str | None = None,
    badge: str | None = None,
) -> UUID | None:
    """The id of the person who has this identifier. Give exactly one."""
    query = "SELECT person_id FROM badges WHERE code = %s"
    if not badge:
        query = f"SELECT id FROM people WHERE {'id' if person_id else 'external_id'} = %s"
    row = connection.execute(query, [badge or person_id or external_id]).fetchone()
    return row[0] if row else None


def statuses(connection: Driver, ids: Collection[UUID]) -> dict[UUID, PersonStatus]:
    """People who were erased or have withdrawn their consent are left out."""
    found = connection.execute(_STATUSES, [list(ids)], binary=True)
    return {row[0]: PersonStatus(*row) for row in found}


def page(
    session: Session, *, search: str, external_id: str | None, after: str | None, limit: int
) -> list[PersonRow]:
    """In order of `external_id`, with their badges, samples and groups."""
    conditions: list[ColumnElement[bool]] = []
    if search:
        conditions.append(PersonRow.searchable.contains(search.casefold(), autoescape=True))
    if external_id:
        conditions.append(PersonRow.external_id == external_id)
    if after:
        conditions.append(PersonRow.external_id > after)
    query = select(PersonRow).where(*conditions).order_by(PersonRow.external_id).limit(limit)
    related = map(selectinload, (PersonRow.badges, PersonRow.samples, PersonRow.groups))
    return list(session.scalars(query.options(*related)))


def any_exist(session: Session) -> bool:
    return bool(session.scalar(select(exists(PersonRow))))


def visitors_gone_before(session: Session, moment: datetime, limit: int) -> list[UUID]:
    """Visitors whose retention period began before `moment`."""
    visit_end = func.coalesce(PersonRow.valid_until, PersonRow.created_at)
    is_due = func.greatest(visit_end, PersonRow.retained_from) < moment
    return list(session.scalars(select(PersonRow.id).where(PersonRow.visitor, is_due).limit(limit)))
