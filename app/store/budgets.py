"""Queries about the risk budgets of doors and of claimed identities."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.store.direct import Driver
from app.store.tables import ClaimBudgetRow

_OF_DOOR = "SELECT budget_left, budget_spent_at, budget_tightened FROM doors WHERE id = %s"
_SAVE_OF_DOOR = """
    UPDATE doors SET budget_left = %s, budget_spent_at = %s, budget_tightened = %s WHERE id = %s"""
_OF_CLAIM = "SELECT share_left, spent_at, tightened FROM claim_budgets WHERE claim = %s"
_SAVE_OF_CLAIM = """
    INSERT INTO claim_budgets (share_left, spent_at, tightened, claim) VALUES (%s, %s, %s, %s)
    ON CONFLICT (claim) DO UPDATE SET share_left = excluded.share_left,
        spent_at = excluded.spent_at, tightened = excluded.tightened"""


class Budget(NamedTuple):
    """A budget as it was after its last failure. The defaults are those of a full one."""

    share_left: float = 1.0
    spent_at: datetime | None = None
    tightened: bool = False


def of_door(connection: Driver, door_id: UUID) -> Budget | None:
    """None if the door was deleted."""
    row = connection.execute(_OF_DOOR, [door_id], binary=True).fetchone()
    return Budget(*row) if row else None


def save_of_door(connection: Driver, door_id: UUID, budget: Budget) -> None:
    connection.execute(_SAVE_OF_DOOR, [*budget, door_id])


def of_claim(connection: Driver, claim_hash: str) -> Budget:
    return Budget(*connection.execute(_OF_CLAIM, [claim_hash], binary=True).fetchone() or ())


def save_of_claim(connection: Driver, claim_hash: str, budget: Budget) -> None:
    connection.execute(_SAVE_OF_CLAIM, [*budget, claim_hash])


def delete_of_claims(session: Session, before: datetime) -> None:
    """Those whose last failure was before then."""
    session.execute(delete(ClaimBudgetRow).where(ClaimBudgetRow.spent_at < before))
