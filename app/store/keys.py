"""Queries about API keys, and about the console sessions that act as them."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Engine, delete, exists, func, or_, select
from sqlalchemy.orm import Session

from app.store.direct import query_once
from app.store.tables import KeyRow, SessionRow


@dataclass(frozen=True)
class DoorState:
    """Columns of a door's row, read together with its key when a request arrives."""

    id: UUID
    name: str
    mode: str
    everyone: bool
    risk: float | None
    cropped: bool
    mirrored: bool
    matcher: str
    rankings: bool
    liveness: str
    risk_per_hour: float
    max_photos_per_s: int


class ValidKey(NamedTuple):
    role: str
    id: UUID
    name: str
    door: DoorState | None


_DOOR_COLUMNS = ", ".join(f"doors.{field.name}" for field in fields(DoorState))
_VALID_KEY = f"""
    SELECT role, keys.id, keys.name, {_DOOR_COLUMNS}
    FROM keys LEFT JOIN doors ON doors.id = door_id
    WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now()) AND """
_BY_KEY = _VALID_KEY + "digest = %s"
_BY_SESSION = f"""{_VALID_KEY} keys.id =
    (SELECT key_id FROM sessions WHERE digest = %s AND NOT is_link AND expires_at > now())"""


def find_valid(engine: Engine, digest: bytes, *, by_session: bool) -> ValidKey | None:
    """`digest` is that of the key itself, or of a session's token."""
    for role, key_id, name, *door in query_once(
        engine, _BY_SESSION if by_session else _BY_KEY, digest
    ):
        return ValidKey(role, key_id, name, DoorState(*door) if door[0] else None)
    return None


def list_keys(session: Session) -> list[KeyRow]:
    return list(session.scalars(select(KeyRow).order_by(KeyRow.created_at, KeyRow.id)))


def list_unrevoked(session: Session, **equal: object) -> list[KeyRow]:
    """`equal` gives values that columns must have."""
    return list(session.scalars(select(KeyRow).filter_by(revoked_at=None, **equal)))


def any_exist(session: Session, **equal: object) -> bool:
    """Revoked and expired keys count too. `equal` gives values that columns must have."""
    return session.scalar(select(KeyRow.id).filter_by(**equal).limit(1)) is not None


def has_another_valid(session: Session, key: KeyRow) -> bool:
    """Whether another key of the same role is neither revoked nor expired."""
    unexpired = or_(KeyRow.expires_at.is_(None), KeyRow.expires_at > func.now())
    same_role = KeyRow.role == key.role, KeyRow.id != key.id
    return bool(
        session.scalar(select(exists().where(KeyRow.revoked_at.is_(None), unexpired, *same_role)))
    )


def add_session(
    session: Session, digest: bytes, key_id: UUID, lifetime: timedelta, *, is_link: bool
) -> None:
    expires_at = func.now() + lifetime
    session.add(SessionRow(digest=digest, key_id=key_id, is_link=is_link, expires_at=expires_at))


def use_link(session: Session, digest: bytes) -> UUID | None:
    """Delete an unexpired sign-in link, and return the id of its key."""
    link = delete(SessionRow).filter_by(digest=digest, is_link=True)
    return session.scalar(
        link.where(SessionRow.expires_at > func.now()).returning(SessionRow.key_id)
    )


def delete_session(session: Session, digest: bytes) -> None:
    session.execute(delete(SessionRow).filter_by(digest=digest))


def delete_sessions(session: Session, before: datetime) -> None:
    """Those that expired before then."""
    session.execute(delete(SessionRow).where(SessionRow.expires_at < before))
