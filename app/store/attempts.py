"""Queries about attempts that are not decided yet."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Engine, delete
from sqlalchemy.orm import Session

from app.store.direct import Driver, query_once
from app.store.tables import AttemptRow

_ADD = "INSERT INTO attempts (id, door_id, progress, expires_at) VALUES (%s, %s, %s, %s)"
_READ = "SELECT frames, progress, clock_timestamp() FROM attempts WHERE id = %s AND door_id = %s"
_SAVE = """
    UPDATE attempts SET frames = frames + 1, progress = %s, expires_at = greatest(expires_at, %s)
    WHERE id = %s AND frames = %s RETURNING id"""
_REMOVE = "DELETE FROM attempts WHERE id = %s AND frames = %s RETURNING id"
_REMOVE_EXPIRED = """
    DELETE FROM attempts
    WHERE id IN (SELECT id FROM attempts WHERE expires_at < %s FOR UPDATE SKIP LOCKED)"""


class StoredAttempt(NamedTuple):
    frames: int
    progress: bytes  # encrypted
    now: datetime  # by the database's clock, which all replicas share


def add(
    connection: Driver, attempt_id: UUID, door_id: UUID, progress: bytes, expires_at: datetime
) -> None:
    connection.execute(_ADD, [attempt_id, door_id, progress, expires_at])


def read(connection: Driver, attempt_id: UUID, door_id: UUID) -> StoredAttempt | None:
    row = connection.execute(_READ, [attempt_id, door_id], binary=True).fetchone()
    return StoredAttempt(*row) if row else None


def save(
    engine: Engine, attempt_id: UUID, frames: int, progress: bytes, keep_until: datetime
) -> bool:
    """False if another frame was taken after the attempt was read with this count of `frames`."""
    return bool(query_once(engine, _SAVE, progress, keep_until, attempt_id, frames))


def remove(connection: Driver, attempt_id: UUID, frames: int) -> bool:
    """False as for `save`. So only one request can end an attempt."""
    return connection.execute(_REMOVE, [attempt_id, frames]).fetchone() is not None


def remove_expired(connection: Driver, now: datetime) -> None:
    connection.execute(_REMOVE_EXPIRED, [now])


def delete_expired(session: Session, before: datetime) -> None:
    session.execute(delete(AttemptRow).where(AttemptRow.expires_at < before))
