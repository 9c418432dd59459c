"""Getting, saving and deleting single rows of any table, with errors that a user can act on."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from psycopg.errors import UniqueViolation
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.errors import Conflict, NotFound
from app.store.tables import Base

# The error's code and detail for each unique constraint that users' input can break.
UNIQUE_VIOLATIONS = {
    "people_external_id_key": ("external_id_taken", "Somebody else already has that external_id."),
    "badges_pkey": ("badge_taken", "Somebody else already has one of those badges."),
    "groups_name_key": ("name_taken", "Another group already has that name."),
}


def find[Row: Base](session: Session, table: type[Row], row_id: UUID | str | None) -> Row | None:
    return None if row_id is None else session.get(table, row_id)


def get[Row: Base](session: Session, table: type[Row], row_id: UUID) -> Row:
    """Raises `person_not_found`, `door_not_found` and so on, after the row's class."""
    if row := session.get(table, row_id):
        return row
    noun = table.__name__.removesuffix("Row").lower()
    raise NotFound(f"{noun}_not_found", f"There is no {noun} with the id {row_id}.")


def get_all[Row: Base](session: Session, table: type[Row], ids: Collection[UUID]) -> list[Row]:
    return [get(session, table, row_id) for row_id in dict.fromkeys(ids)]


def assign(row: Base, values: Mapping[str, Any]) -> dict[str, Any]:
    """Set the values, and return those that were different."""
    changed = {name: value for name, value in values.items() if getattr(row, name) != value}
    for name, value in changed.items():
        setattr(row, name, value)
    return changed


def save(session: Session, row: Base) -> None:
    """Insert or update the row now, rather than at the commit."""
    session.add(row)
    try:
        session.flush()
    except IntegrityError as error:
        if isinstance(error.orig, UniqueViolation):
            raise Conflict(*UNIQUE_VIOLATIONS[error.orig.diag.constraint_name or ""]) from error
        raise


def delete(session: Session, row: Base) -> None:
    session.delete(row)
    session.flush()


def reload[Row: Base](session: Session, row: Row) -> Row:
    """Make a changed row look as a later read will: lists sorted, times in the database's zone."""
    session.flush()
    session.expire(row)
    return row
