"""The rules of a door: whether somebody who has been recognised may pass it now."""

from collections.abc import Collection
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple, get_args
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from app.services.action import Journal
from app.services.callers import Door

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Clock = Annotated[str, Field(pattern=r"^(([01]\d|2[0-3]):[0-5]\d|24:00)$", examples=["08:00"])]

_PEOPLE = """
    SELECT id, external_id, name, active, valid_from, valid_until FROM people
    WHERE id = ANY(%s) AND consent_withdrawn_at IS NULL"""
_HOURS = """
    SELECT hours FROM memberships JOIN group_doors USING (group_id) JOIN groups ON id = group_id
    WHERE person_id = %s AND door_id = %s"""


class Reason(StrEnum):
    ALLOWED = "allowed"
    NO_MATCH = "no_match"
    AMBIGUOUS = "ambiguous"
    REPLAYED_PHOTO = "replayed_photo"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    NO_ACCESS = "no_access"
    OUTSIDE_HOURS = "outside_hours"


class Known(NamedTuple):
    id: UUID
    external_id: str
    name: str
    active: bool
    valid_from: datetime | None
    valid_until: datetime | None


class Hours(BaseModel):
    """If `end` is not after `start`, it is on the next day."""

    model_config = ConfigDict(extra="forbid")

    days: list[Day] = Field(min_length=1, max_length=7)
    start: Clock
    end: Clock

    def hold_at(self, local: datetime) -> bool:
        today, yesterday = (get_args(Day)[(local - timedelta(back)).weekday()] for back in (0, 1))
        clock = f"{local:%H:%M}"
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        return (today in self.days and clock >= self.start) or (
            yesterday in self.days and clock < self.end
        )


def people(journal: Journal, ids: Collection[UUID]) -> dict[UUID, Known]:
    """As the primary has them now. Somebody erased since the search began is left out."""
    found = journal.connection.execute(_PEOPLE, [list(ids)], binary=True)
    return {row[0]: Known(*row) for row in found}


def judge(journal: Journal, door: Door, person: Known) -> Reason:
    now = journal.turn.now
    if person.valid_from and now < person.valid_from:
        return Reason.NOT_YET_VALID
    if person.valid_until and now >= person.valid_until:
        return Reason.EXPIRED
    if door.everyone:
        return Reason.ALLOWED
    groups = [hours for (hours,) in journal.connection.execute(_HOURS, [person.id, door.id])]
    if not groups:
        return Reason.NO_ACCESS
    local = now.astimezone(ZoneInfo(journal.turn.time_zone or "UTC"))
    if None in groups or any(Hours(**one).hold_at(local) for hours in groups for one in hours):
        return Reason.ALLOWED
    return Reason.OUTSIDE_HOURS
