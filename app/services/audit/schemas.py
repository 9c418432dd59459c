"""The values of the audit feature."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field


class LoggedEvent(BaseModel):
    seq: int
    at: datetime
    type: str
    outcome: str | None = Field(description="Of an attempt: its reason, or the photo's fault.")
    door_id: UUID | None
    door_name: str | None
    person_id: UUID | None
    external_id: str | None
    person_name: str | None = Field(description="Null once the person has been erased.")
    key_id: UUID | None = Field(description="Null for the server itself, and its command line.")
    key_name: str | None
    data: dict[str, Any]


@dataclass(frozen=True)
class LogVerification:
    intact: bool
    events: int  # how many were verified before the end, or before the first fault
    head: str  # save it elsewhere, to notice later if the newest events have been deleted
    fault: str | None = None


class Hour(BaseModel):
    hour: datetime
    accepted: int = Field(description="Granted at a door, or matched for another key.")
    refused: int


class Traffic(BaseModel):
    hours: list[Hour] = Field(description="The last 24, oldest first.")
    refusals: dict[str, int] = Field(description="In those hours, by reason.")
    latencies_ms: list[int] = Field(description="Of the decisions among the last 200 attempts.")
    stranger_scores: dict[str, list[float]] = Field(
        description="By modality: in each of those, the best similarity of anybody not matched."
    )
