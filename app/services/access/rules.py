"""The rules that decide whether a recognised person may pass a door now."""

from zoneinfo import ZoneInfo

from app.services.access.schemas import AccessReason, Hours
from app.services.transaction import EventTransaction
from app.store import doors
from app.store.keys import DoorState
from app.store.people import PersonStatus


def check_access(
    transaction: EventTransaction, door: DoorState, person: PersonStatus
) -> AccessReason:
    """The reason of the first rule that denies access, or ALLOWED."""
    now = transaction.now
    if person.valid_from and now < person.valid_from:
        return AccessReason.NOT_YET_VALID
    if person.valid_until and now >= person.valid_until:
        return AccessReason.EXPIRED
    if door.everyone:
        return AccessReason.ALLOWED
    schedules = doors.hours_of_groups(transaction.connection, person.id, door.id)
    if not schedules:
        return AccessReason.NO_ACCESS
    if None in schedules:  # a group without hours may pass at any time
        return AccessReason.ALLOWED
    local_time = now.astimezone(ZoneInfo(transaction.time_zone or "UTC"))
    periods = (Hours(**period) for schedule in schedules for period in schedule or [])
    is_open = any(period.include(local_time) for period in periods)
    return AccessReason.ALLOWED if is_open else AccessReason.OUTSIDE_HOURS
