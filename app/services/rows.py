"""Finding and saving rows, with errors that a user can act on."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from psycopg.errors import UniqueViolation
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.errors import Conflict, InvalidRequest, NotFound
from app.store.tables import Base

TAKEN = {
    "people_external_id_key": ("external_id_taken", "Somebody else already has that external_id."),
    "badges_pkey": ("badge_taken", "Somebody else already has one of those badges."),
    "groups_name_key": ("name_taken", "Another group already has that name."),
}


class KeyReused(InvalidRequest):
    def __init__(self, made: str) -> None:
        detail = f"That Idempotency-Key made {made}. Use a new one for each new request."
        super().__init__("idempotency_key_reused", detail)


def get[Row: Base](session: Session, table: type[Row], row_id: UUID) -> Row:
    if row := session.get(table, row_id):
        return row
    noun = table.__name__.removesuffix("Row").lower()
    raise NotFound(f"{noun}_not_found", f"There is no {noun} with the id {row_id}.")


def get_all[Row: Base](session: Session, table: type[Row], ids: Collection[UUID]) -> list[Row]:
    return [get(session, table, one) for one in dict.fromkeys(ids)]


def as_stored[Row: Base](session: Session, row: Row) -> Row:
    """With its lists in order and its times in the zone that a later read will give."""
    session.flush()
    session.expire(row)
    return row


def assign(row: Base, values: Mapping[str, Any]) -> dict[str, Any]:
    """Set the values, and return those that were different."""
    changed = {name: value for name, value in values.items() if getattr(row, name) != value}
    for name, value in changed.items():
        setattr(row, name, value)
    return changed


def save(session: Session, row: Base) -> None:
    session.add(row)
    try:
        session.flush()
    except IntegrityError as error:
        if isinstance(error.orig, UniqueViolation):
            raise Conflict(*TAKEN[error.orig.diag.constraint_name or ""]) from error
        raise
