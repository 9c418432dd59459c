"""Doors, and the groups that may pass them."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from app.errors import Conflict
from app.services import keys, rows
from app.services.action import Action, Event
from app.services.callers import Role
from app.store.tables import DoorRow, GroupDoorRow, GroupRow, KeyRow

RETRY_WINDOW = timedelta(minutes=5)


def create(action: Action, door_id: UUID | None = None, **fields: Any) -> tuple[DoorRow, str]:
    """A retry with the same `door_id` gives that door a new key, since the first was lost."""
    if door_id and (door := action.session.get(DoorRow, door_id)):
        if any(getattr(door, name) != value for name, value in fields.items()):
            raise rows.KeyReused("another door")
        if door.last_seen_at or action.turn.now - door.created_at > RETRY_WINDOW:
            raise rows.KeyReused("a door whose key may be in use")
    elif door_id and action.was_deleted(door_id):
        raise rows.KeyReused("a door that has been deleted")
    else:
        door = DoorRow(id=door_id or uuid4(), **fields)
        rows.save(action.session, door)
        action.record(Event.DOOR_CREATED, door=door.id, **_unnamed(fields))
    return door, replace_key(action, door.id)


def replace_key(action: Action, door_id: UUID) -> str:
    door = rows.get(action.session, DoorRow, door_id)
    keys.revoke_all(action, KeyRow.door_id == door_id)
    return keys.create(action, role=Role.DOOR, name=door.name, door_id=door_id)[1]


def update(action: Action, door_id: UUID, **fields: Any) -> DoorRow:
    door = rows.get(action.session, DoorRow, door_id)
    if changed := rows.assign(door, fields):
        if limits := _unnamed(changed):
            action.revoke(DoorRow, door_id, **limits)
        action.record(Event.DOOR_CHANGED, door=door_id, fields=[*changed], **limits)
    return door


def delete(action: Action, door_id: UUID) -> None:
    """Its keys and webhooks go with it."""
    action.session.delete(rows.get(action.session, DoorRow, door_id))
    action.revoke(DoorRow, door_id)
    action.record(Event.DOOR_DELETED, door=door_id)


def listed(session: Session) -> list[DoorRow]:
    return list(session.scalars(select(DoorRow).order_by(DoorRow.name, DoorRow.id)))


def create_group(action: Action, *, doors: Collection[UUID], **fields: Any) -> GroupRow:
    _need_time_zone(action, fields)
    group = GroupRow(doors=rows.get_all(action.session, DoorRow, doors), **fields)
    rows.save(action.session, group)
    action.record(Event.GROUP_CREATED, group=group.id, doors=list(doors), **_unnamed(fields))
    return group


def update_group(
    action: Action, group_id: UUID, *, doors: Collection[UUID] | None = None, **fields: Any
) -> GroupRow:
    _need_time_zone(action, fields)
    group = rows.get(action.session, GroupRow, group_id)
    if doors is not None:
        kept = rows.get_all(action.session, DoorRow, doors)
        for door in set(group.doors) - set(kept):
            action.revoke(GroupDoorRow, group_id, door.id)
        group.doors = kept
    if limits := _unnamed(rows.assign(group, fields)):
        action.revoke(GroupRow, group_id, **limits)
    rows.save(action.session, group)
    action.record(Event.GROUP_CHANGED, group=group_id, doors=[d.id for d in group.doors], **limits)
    return group


def delete_group(action: Action, group_id: UUID) -> None:
    action.session.delete(rows.get(action.session, GroupRow, group_id))
    action.revoke(GroupRow, group_id)
    action.record(Event.GROUP_DELETED, group=group_id)


def groups(session: Session) -> list[GroupRow]:
    query = select(GroupRow).options(selectinload(GroupRow.doors)).order_by(GroupRow.name)
    return list(session.scalars(query))


def _need_time_zone(action: Action, fields: dict[str, Any]) -> None:
    if fields.get("hours") and not action.turn.time_zone:
        raise Conflict("time_zone_not_set", "Hours need the site's time_zone. Set that first.")


def _unnamed(fields: dict[str, Any]) -> dict[str, Any]:
    """A door or a group may be named after a person."""
    return {name: value for name, value in fields.items() if name != "name"}
