"""The values of the access feature."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Clock = Annotated[str, Field(pattern=r"^(([01]\d|2[0-3]):[0-5]\d|24:00)$", examples=["08:00"])]


class DoorMode(StrEnum):
    IDENTIFY = "identify"
    BADGE_AND_BIOMETRIC = "badge_and_biometric"
    BOTH_MODALITIES = "both_modalities"


class LivenessMode(StrEnum):
    CHALLENGE = "challenge"
    OFF = "off"


class AccessReason(StrEnum):
    ALLOWED = "allowed"
    NO_MATCH = "no_match"
    AMBIGUOUS = "ambiguous"
    REPLAYED_PHOTO = "replayed_photo"
    LIVENESS_REQUIRED = "liveness_required"
    LIVENESS_FAILED = "liveness_failed"
    TIMED_OUT = "timed_out"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    NO_ACCESS = "no_access"
    OUTSIDE_HOURS = "outside_hours"


class Hours(BaseModel):
    """If `end` is not after `start`, it is on the next day."""

    model_config = ConfigDict(extra="forbid")

    days: list[Day] = Field(min_length=1, max_length=7)
    start: Clock
    end: Clock

    def include(self, local_time: datetime) -> bool:
        today = get_args(Day)[local_time.weekday()]
        yesterday = get_args(Day)[(local_time - timedelta(days=1)).weekday()]
        clock = f"{local_time:%H:%M}"
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        began_today = today in self.days and clock >= self.start
        return began_today or (yesterday in self.days and clock < self.end)
