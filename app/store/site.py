"""The site's single row, and facts about the database server."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from app.store.direct import Driver
from app.store.tables import SiteRow

_LOCK = """
    SELECT key_fingerprint, secrets, head_seq, head_mac, time_zone, clock_timestamp(),
        ARRAY(SELECT ROW(id, door_id, types) FROM webhooks)
    FROM site FOR UPDATE"""
_SERVER = """
    SELECT current_setting('server_version'), extversion, current_setting('fsync') = 'on',
        pg_size_pretty(pg_database_size(current_database()))
    FROM pg_extension WHERE extname = 'vector'"""


class LockedSite(NamedTuple):
    """All that is needed to record an event, read in one query."""

    key_fingerprint: bytes
    secrets: bytes  # encrypted
    head_seq: int
    head_mac: bytes
    time_zone: str | None
    now: datetime
    webhooks: list[tuple[UUID, UUID | None, list[str]]]  # its id, its only door, its event types


class ServerFacts(NamedTuple):
    postgres_version: str
    pgvector_version: str
    has_fsync: bool
    database_size: str


def find(session: Session) -> SiteRow | None:
    """None for a database in which no server has started yet."""
    return session.get(SiteRow, 1)


def get(session: Session) -> SiteRow:
    return session.get_one(SiteRow, 1)


def lock(connection: Driver) -> LockedSite:
    """Wait for the site's row, and hold it until the transaction ends."""
    (row,) = connection.execute(_LOCK, binary=True).fetchall()
    return LockedSite(*row)


def encrypted_secrets(session: Session) -> tuple[bytes, bytes] | None:
    """The key's fingerprint and the secrets, as the database has them now."""
    row = session.execute(select(SiteRow.key_fingerprint, SiteRow.secrets)).first()
    return (row.key_fingerprint, row.secrets) if row and row.secrets else None


def now(session: Session) -> datetime:
    """By the database's clock, which all replicas share."""
    return session.execute(select(func.now())).scalar_one()


def server_facts(session: Session) -> ServerFacts:
    return ServerFacts(*session.execute(text(_SERVER)).one())
