"""Risk is per attempt, so failed attempts are rationed: by door, and by claimed identity.

They are counted in the transaction that records the decision, one at a time on all replicas. An
attempt that is over the budget by then is refused, and its decision is never told.
"""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from app.errors import LintelError
from app.services.action import Journal
from app.services.callers import Door, Mode
from app.services.keys import Unauthenticated
from app.settings import Settings
from app.store.tables import DoorRow, PipelineRow

DOOR_WINDOW, CLAIM_WINDOW, HOUR = timedelta(minutes=1), timedelta(minutes=5), timedelta(hours=1)

_DOOR = "SELECT failures, last_try_at FROM doors WHERE id = %s"
_TRIED = "UPDATE doors SET failures = %s, last_try_at = %s, last_seen_at = %s WHERE id = %s"
_HEARD = "UPDATE doors SET last_seen_at = %s WHERE id = %s"
_CLAIMS = "SELECT at FROM claim_failures WHERE claim = %s AND at > %s ORDER BY at DESC"
_FAILED = "INSERT INTO claim_failures VALUES (%s, %s) ON CONFLICT DO NOTHING"


class TooManyAttempts(LintelError):
    status = 429

    def __init__(self, wait: timedelta) -> None:
        self.retry_after_s = max(1, math.ceil(wait.total_seconds()))
        detail = f"Too many attempts have failed. Try again in {self.retry_after_s} s."
        super().__init__("too_many_attempts", detail)


def check(door: Door) -> None:
    if len(_recent(door)) >= door.max_failures and door.last_try_at:
        wait = door.last_try_at + timedelta(seconds=door.slowed_interval_s) - door.now
        if wait > timedelta(0):
            raise TooManyAttempts(wait)


def spend(journal: Journal, door: Door, claim: UUID | str | None, *, failed: bool) -> None:
    """`claim` is the person, or the badge if it is nobody's. Both behave alike."""
    database, now = journal.connection, journal.turn.now
    if not (row := database.execute(_DOOR, [door.id], binary=True).fetchone()):
        raise Unauthenticated("invalid_key", "This door has been deleted.")
    check(door := replace(door, failures=row[0], last_try_at=row[1], now=now))
    if claim:
        hashed = journal.turn.secrets.digest(claim)
        failures = database.execute(_CLAIMS, [hashed, now - CLAIM_WINDOW]).fetchall()
        if len(failures) >= door.max_claim_failures:
            raise TooManyAttempts(failures[door.max_claim_failures - 1][0] + CLAIM_WINDOW - now)
        if failed:
            database.execute(_FAILED, [hashed, now])
    kept = (_recent(door) + [now] * failed)[-door.max_failures :]
    database.execute(_TRIED, [kept, now, now, door.id])


def heard(journal: Journal) -> None:
    if door := journal.caller.door:
        journal.connection.execute(_HEARD, [journal.turn.now, door.id])


def risk_of(door: Door | DoorRow, settings: Settings) -> float:
    by_badge = door.mode == Mode.BADGE_AND_BIOMETRIC
    return door.risk or (settings.verify_risk if by_badge else settings.identify_risk)


def risk_per_hour(door: DoorRow, settings: Settings) -> float:
    """The chance that strangers get in, trying for an hour as fast as they may, with one badge."""
    slowed = 3600 / door.slowed_interval_s
    attempts = max(door.max_failures + slowed, door.max_failures * (HOUR / DOOR_WINDOW))
    if door.mode == Mode.BADGE_AND_BIOMETRIC:
        attempts = min(attempts, door.max_claim_failures * (HOUR / CLAIM_WINDOW))
    return -math.expm1(attempts * math.log1p(-risk_of(door, settings)))


def is_extrapolated(door: DoorRow, settings: Settings, pipelines: list[PipelineRow]) -> bool:
    """Whether it needs a false-match rate smaller than any that a calibration has measured."""
    by_badge = door.mode == Mode.BADGE_AND_BIOMETRIC
    return any(
        risk_of(door, settings) / (1 if by_badge else row.size) < row.calibration["measured_to"]
        for row in pipelines
        if row.active and row.size and row.calibration
    )


def _recent(door: Door) -> list[datetime]:
    return [at for at in door.failures if at > door.now - DOOR_WINDOW]
