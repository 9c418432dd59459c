"""Queries about pairing codes. A door has one at most."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from app.store.tables import PairingCodeRow


def replace_code(session: Session, door_id: UUID, digest: str, expires_at: datetime) -> None:
    delete_code(session, door_id)
    session.add(PairingCodeRow(door_id=door_id, digest=digest, expires_at=expires_at))


def is_valid(session: Session, digest: str) -> bool:
    valid = PairingCodeRow.digest == digest, PairingCodeRow.expires_at > func.now()
    return bool(session.scalar(select(exists().where(*valid))))


def use_code(session: Session, digest: str, now: datetime) -> UUID | None:
    """Delete an unexpired code, and return the id of its door."""
    valid = PairingCodeRow.digest == digest, PairingCodeRow.expires_at > now
    return session.scalar(delete(PairingCodeRow).where(*valid).returning(PairingCodeRow.door_id))


def delete_code(session: Session, door_id: UUID) -> None:
    session.execute(delete(PairingCodeRow).filter_by(door_id=door_id))
