"""Queries about doors, groups, and the failed attempts that count against a door's budget."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from app.store.direct import Driver
from app.store.tables import ClaimFailureRow, DoorRow, GroupRow

_HOURS = """
    SELECT hours FROM memberships JOIN group_doors USING (group_id) JOIN groups ON id = group_id
    WHERE person_id = %s AND door_id = %s"""


def list_doors(session: Session) -> list[DoorRow]:
    return list(session.scalars(select(DoorRow).order_by(DoorRow.name, DoorRow.id)))


def list_groups(session: Session) -> list[GroupRow]:
    query = select(GroupRow).options(selectinload(GroupRow.doors)).order_by(GroupRow.name)
    return list(session.scalars(query))


def group_ids_by_name(session: Session, names: Collection[str]) -> dict[str, UUID]:
    if not names:
        return {}
    return dict(
        session.execute(select(GroupRow.name, GroupRow.id).where(GroupRow.name.in_(names))).all()
    )


def hours_of_groups(
    connection: Driver, person_id: UUID, door_id: UUID
) -> list[list[dict[str, Any]] | None]:
    """The hours of each of the person's groups that has this door. None means at any time."""
    return [hours for (hours,) in connection.execute(_HOURS, [person_id, door_id])]


def read_attempts(
    connection: Driver, door_id: UUID
) -> tuple[list[datetime], datetime | None] | None:
    """The door's recent failures and the time of its last attempt, or None if it was deleted."""
    query = "SELECT failures, last_try_at FROM doors WHERE id = %s"
    row = connection.execute(query, [door_id], binary=True).fetchone()
    return (row[0], row[1]) if row else None


def save_attempt(connection: Driver, door_id: UUID, failures: list[datetime], at: datetime) -> None:
    query = "UPDATE doors SET failures = %s, last_try_at = %s, last_seen_at = %s WHERE id = %s"
    connection.execute(query, [failures, at, at, door_id])


def save_last_seen(connection: Driver, door_id: UUID, at: datetime) -> None:
    connection.execute("UPDATE doors SET last_seen_at = %s WHERE id = %s", [at, door_id])


def claim_failures(connection: Driver, claim_hash: str, since: datetime) -> list[datetime]:
    """Newest first."""
    query = "SELECT at FROM claim_failures WHERE claim = %s AND at > %s ORDER BY at DESC"
    return [at for (at,) in connection.execute(query, [claim_hash, since])]


def add_claim_failure(connection: Driver, claim_hash: str, at: datetime) -> None:
    query = "INSERT INTO claim_failures VALUES (%s, %s) ON CONFLICT DO NOTHING"
    connection.execute(query, [claim_hash, at])


def delete_claim_failures(session: Session, before: datetime) -> None:
    session.execute(delete(ClaimFailureRow).where(ClaimFailureRow.at < before))
