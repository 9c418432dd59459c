"""Queries about doors and groups."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from app.store.direct import Driver
from app.store.tables import DoorRow, GroupRow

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


def save_last_seen(connection: Driver, door_id: UUID, at: datetime) -> None:
    connection.execute("UPDATE doors SET last_seen_at = %s WHERE id = %s", [at, door_id])
