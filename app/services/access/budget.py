"""Limiting failed attempts, for each door and for each claimed identity.

Every attempt is another chance for a stranger. Failures are counted in the transaction that
records the decision, so the count is exact on all replicas. If the budget is used up by then, the
attempt is refused and its decision is not revealed.
"""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from app.services.access.errors import TooManyAttempts
from app.services.access.schemas import DoorMode
from app.services.auth.errors import Unauthenticated
from app.services.transaction import EventTransaction
from app.settings import Settings
from app.store import doors
from app.store.keys import DoorState
from app.store.tables import DoorRow, PipelineRow

DOOR_WINDOW, CLAIM_WINDOW, HOUR = timedelta(minutes=1), timedelta(minutes=5), timedelta(hours=1)


def check_door(door: DoorState) -> None:
    """After too many recent failures, a door must pause between attempts."""
    if len(_recent_failures(door)) >= door.max_failures and door.last_try_at:
        wait = door.last_try_at + timedelta(seconds=door.slowed_interval_s) - door.now
        if wait > timedelta(0):
            raise TooManyAttempts(wait)


def check_and_count_attempt(
    transaction: EventTransaction, door: DoorState, claim: UUID | str | None, *, failed: bool
) -> None:
    """Raises TooManyAttempts if a budget is used up.

    `claim` is the claimed person, or the badge if nobody has it. They are treated alike, so that
    the answer does not reveal which badges exist.
    """
    connection, now = transaction.connection, transaction.now
    if not (attempts := doors.read_attempts(connection, door.id)):
        raise Unauthenticated("invalid_key", "This door has been deleted.")
    door = replace(door, failures=attempts[0], last_try_at=attempts[1], now=now)
    check_door(door)
    if claim:
        claim_hash = transaction.secrets.digest(claim)
        failures = doors.claim_failures(connection, claim_hash, since=now - CLAIM_WINDOW)
        if len(failures) >= door.max_claim_failures:
            raise TooManyAttempts(failures[door.max_claim_failures - 1] + CLAIM_WINDOW - now)
        if failed:
            doors.add_claim_failure(connection, claim_hash, now)
    recent = _recent_failures(door) + ([now] if failed else [])
    doors.save_attempt(connection, door.id, recent[-door.max_failures :], now)


def risk_per_attempt(door: DoorState | DoorRow, settings: Settings) -> float:
    needs_badge = door.mode == DoorMode.BADGE_AND_BIOMETRIC
    return door.risk or (settings.verify_risk if needs_badge else settings.identify_risk)


def risk_per_hour(door: DoorRow, settings: Settings) -> float:
    """The chance that strangers get in, if they try for an hour as fast as the budget allows."""
    slowed_attempts = HOUR / timedelta(seconds=door.slowed_interval_s)
    attempts = max(door.max_failures + slowed_attempts, door.max_failures * (HOUR / DOOR_WINDOW))
    if door.mode == DoorMode.BADGE_AND_BIOMETRIC:  # assuming that they have one badge
        attempts = min(attempts, door.max_claim_failures * (HOUR / CLAIM_WINDOW))
    return -math.expm1(attempts * math.log1p(-risk_per_attempt(door, settings)))


def is_risk_extrapolated(door: DoorRow, settings: Settings, pipelines: list[PipelineRow]) -> bool:
    """Whether the door needs a smaller false-match rate than a calibration has measured."""
    risk, needs_badge = risk_per_attempt(door, settings), door.mode == DoorMode.BADGE_AND_BIOMETRIC
    return any(
        risk / (1 if needs_badge else pipeline.size) < pipeline.calibration["measured_to"]
        for pipeline in pipelines
        if pipeline.active and pipeline.size and pipeline.calibration
    )


def _recent_failures(door: DoorState) -> list[datetime]:
    return [at for at in door.failures if at > door.now - DOOR_WINDOW]
