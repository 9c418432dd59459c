"""Creating, changing and deleting doors and groups."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from app.services.access.errors import CroppedNeedsLivenessOff, TimeZoneNotSet
from app.services.access.schemas import LivenessMode
from app.services.auth import service as auth
from app.services.callers import Role
from app.services.errors import IdempotencyKeyReused
from app.services.event_types import EventType
from app.services.transaction import EventTransaction, Transaction
from app.store import doors as door_store
from app.store import revocations, rows
from app.store.tables import DoorRow, GroupDoorRow, GroupRow

RETRY_WINDOW = timedelta(minutes=5)


def create_door(
    transaction: Transaction, door_id: UUID | None = None, **fields: Any
) -> tuple[DoorRow, str]:
    """Returns the door and its key. A retry with the same `door_id` replaces the key it lost."""
    if door := rows.find(transaction.session, DoorRow, door_id):
        if any(getattr(door, name) != value for name, value in fields.items()):
            raise IdempotencyKeyReused("another door")
        if door.last_seen_at or transaction.now - door.created_at > RETRY_WINDOW:
            raise IdempotencyKeyReused("a door whose key may be in use")
    elif door_id and revocations.mention(transaction.session, door_id):
        raise IdempotencyKeyReused("a door that has been deleted")
    else:
        door = DoorRow(id=door_id or uuid4(), **fields)
        rows.save(transaction.session, door)
        _check_liveness(door)
        transaction.record(EventType.DOOR_CREATED, door=door.id, **_without_name(fields))
    return door, replace_door_key(transaction, door.id)


def replace_door_key(transaction: Transaction, door_id: UUID) -> str:
    door = rows.get(transaction.session, DoorRow, door_id)
    auth.revoke_door_keys(transaction, door_id)
    return auth.create_key(transaction, role=Role.DOOR, name=door.name, door_id=door_id).secret


def update_door(transaction: Transaction, door_id: UUID, **fields: Any) -> DoorRow:
    door = rows.get(transaction.session, DoorRow, door_id)
    if changed := rows.assign(door, fields):
        _check_liveness(door)
        if limits := _without_name(changed):
            transaction.note_revocation(DoorRow, door_id, **limits)
        transaction.record(EventType.DOOR_CHANGED, door=door_id, fields=[*changed], **limits)
    return door


def delete_door(transaction: Transaction, door_id: UUID) -> None:
    """Its keys and webhooks are deleted too."""
    rows.delete(transaction.session, rows.get(transaction.session, DoorRow, door_id))
    transaction.note_revocation(DoorRow, door_id)
    transaction.record(EventType.DOOR_DELETED, door=door_id)


def update_last_seen(transaction: EventTransaction) -> None:
    """Note that the caller's door is still connected."""
    if door := transaction.caller.door:
        door_store.save_last_seen(transaction.connection, door.id, transaction.now)


def create_group(transaction: Transaction, *, doors: Collection[UUID], **fields: Any) -> GroupRow:
    _check_time_zone(transaction, fields)
    group = GroupRow(doors=rows.get_all(transaction.session, DoorRow, doors), **fields)
    rows.save(transaction.session, group)
    limits = _without_name(fields)
    transaction.record(EventType.GROUP_CREATED, group=group.id, doors=list(doors), **limits)
    return group


def update_group(
    transaction: Transaction,
    group_id: UUID,
    *,
    doors: Collection[UUID] | None = None,
    **fields: Any,
) -> GroupRow:
    _check_time_zone(transaction, fields)
    group = rows.get(transaction.session, GroupRow, group_id)
    if doors is not None:
        new_doors = rows.get_all(transaction.session, DoorRow, doors)
        for removed in set(group.doors) - set(new_doors):
            transaction.note_revocation(GroupDoorRow, group_id, removed.id)
        group.doors = new_doors
    if limits := _without_name(rows.assign(group, fields)):
        transaction.note_revocation(GroupRow, group_id, **limits)
    rows.save(transaction.session, group)
    door_ids = [door.id for door in group.doors]
    transaction.record(EventType.GROUP_CHANGED, group=group_id, doors=door_ids, **limits)
    return group


def delete_group(transaction: Transaction, group_id: UUID) -> None:
    rows.delete(transaction.session, rows.get(transaction.session, GroupRow, group_id))
    transaction.note_revocation(GroupRow, group_id)
    transaction.record(EventType.GROUP_DELETED, group=group_id)


def _check_liveness(door: DoorRow) -> None:
    if door.cropped and door.liveness != LivenessMode.OFF:
        raise CroppedNeedsLivenessOff


def _check_time_zone(transaction: Transaction, fields: dict[str, Any]) -> None:
    if fields.get("hours") and not transaction.time_zone:
        raise TimeZoneNotSet


def _without_name(fields: dict[str, Any]) -> dict[str, Any]:
    """Events must not name people, and a door or a group may be named after somebody."""
    return {name: value for name, value in fields.items() if name != "name"}
