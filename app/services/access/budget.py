"""The risk budget: failures make a door stricter, but never shut it.

Each failure was a chance for a stranger, as large as the risk level at which it was judged. That
level is taken from a budget, which holds half of the door's `risk_per_hour` and refills in an hour.
So the levels of one hour's failures add up to `risk_per_hour` at most. One attempt may use only a
share of what is left, and so the level never reaches zero.

Claims to one person have a smaller budget of the same kind, which all doors share.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from app.services.access.schemas import DoorMode
from app.services.auth.errors import Unauthenticated
from app.services.event_types import EventType
from app.services.transaction import EventTransaction
from app.settings import Settings
from app.store import budgets
from app.store.budgets import Budget
from app.store.keys import DoorState
from app.store.tables import DoorRow, PipelineRow

REFILL_TIME = timedelta(hours=1)
ATTEMPT_SHARE = 1 / 4  # of what is left
CLAIM_SHARE = 1 / 5  # of the door's budget, so that one badge cannot tighten the door
TIGHTENED_BELOW = 1 / 2  # of the usual level


@dataclass(frozen=True)
class Limits:
    max_level: float
    capacity: float  # the risk in a full budget

    def level(self, budget: Budget, now: datetime) -> float:
        return min(self.max_level, ATTEMPT_SHARE * self.capacity * share_left(budget, now))

    @property
    def usual_level(self) -> float:
        return min(self.max_level, ATTEMPT_SHARE * self.capacity)

    def is_tightened(self, budget: Budget, now: datetime) -> bool:
        """It stays tightened until the usual level is back, so that it causes only one event."""
        limit = 1 if budget.tightened else TIGHTENED_BELOW
        return self.level(budget, now) < limit * self.usual_level

    def after_failure(self, budget: Budget, level: float, now: datetime) -> Budget:
        left = share_left(budget, now) - level / self.capacity
        spent = Budget(left, now, self.is_tightened(budget, now))
        return spent._replace(tightened=self.is_tightened(spent, now))


def share_left(budget: Budget, now: datetime) -> float:
    if not budget.spent_at:
        return 1
    return min(1, budget.share_left + max(0, (now - budget.spent_at) / REFILL_TIME))


def door_limits(door: DoorState | DoorRow, settings: Settings) -> Limits:
    needs_badge = door.mode == DoorMode.BADGE_AND_BIOMETRIC
    max_level = door.risk or (settings.verify_risk if needs_badge else settings.identify_risk)
    return Limits(max_level, door.risk_per_hour / 2)


def door_budget(door: DoorRow) -> Budget:
    return Budget(door.budget_left, door.budget_spent_at, door.budget_tightened)


class AttemptBudgets:
    """The budgets of one decision. They are read under the site's lock, so replicas agree."""

    def __init__(
        self, transaction: EventTransaction, limits: Limits, claim: UUID | str | None
    ) -> None:
        """`claim` is the claimed person, or the badge if nobody has it. They are treated alike,
        so that the answer does not reveal which badges exist.
        """
        assert transaction.caller.door
        self._transaction, self._door_id = transaction, transaction.caller.door.id
        self._door_limits, self._claim = limits, claim
        self._claim_limits = Limits(limits.max_level, CLAIM_SHARE * limits.capacity)
        if not (door := budgets.of_door(transaction.connection, self._door_id)):
            raise Unauthenticated("invalid_key", "This door has been deleted.")
        self._door = door
        self.level = limits.level(door, transaction.now)
        if claim:
            self._claim_hash = transaction.secrets.digest(claim)
            self._of_claim = budgets.of_claim(transaction.connection, self._claim_hash)
            self.level = min(self.level, self._claim_limits.level(self._of_claim, transaction.now))

    def spend(self) -> None:
        """Take the level of a failed attempt from each budget."""
        connection = self._transaction.connection
        door = self._spend(self._door_limits, self._door, "door")
        budgets.save_of_door(connection, self._door_id, door)
        if self._claim:
            claim = self._spend(self._claim_limits, self._of_claim, "claim")
            budgets.save_of_claim(connection, self._claim_hash, claim)

    def _spend(self, limits: Limits, before: Budget, kind: str) -> Budget:
        now = self._transaction.now
        after = limits.after_failure(before, self.level, now)
        if after.tightened and not limits.is_tightened(before, now):
            self._transaction.record(
                EventType.RISK_TIGHTENED,
                door=self._door_id,
                person=self._claim if kind == "claim" and isinstance(self._claim, UUID) else None,
                outcome=kind,
                risk_level=limits.level(after, now),
            )
        return after


def is_risk_extrapolated(door: DoorRow, settings: Settings, pipelines: list[PipelineRow]) -> bool:
    """Whether the door needs a smaller false-match rate than a calibration has measured."""
    risk = door_limits(door, settings).usual_level
    needs_badge = door.mode == DoorMode.BADGE_AND_BIOMETRIC
    return any(
        risk / (1 if needs_badge else pipeline.size) < pipeline.calibration["measured_to"]
        for pipeline in pipelines
        if pipeline.active and pipeline.size and pipeline.calibration
    )
