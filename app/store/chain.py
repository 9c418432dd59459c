"""The event log's hash chain. Each event is signed together with the signature before it."""

import hmac
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store.direct import Driver
from app.store.site_key import Secrets
from app.store.tables import EventRow

_APPEND = """
    WITH added AS (
        INSERT INTO events (seq, at, type, outcome, key_id, door_id, person_id, data, mac)
        VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) RETURNING seq, mac)
    UPDATE site SET head_seq = seq, head_mac = mac FROM added"""


class ChainedEvent(NamedTuple):
    seq: int
    at: datetime
    type: str
    outcome: str | None
    key_id: UUID | None
    door_id: UUID | None
    person_id: UUID | None
    data: str

    def signature(self, secrets: Secrets, before: bytes) -> bytes:
        at = self.at.astimezone(UTC).isoformat(timespec="microseconds")
        message = json.dumps([before.hex(), self.seq, at, *self[2:]], default=str)
        return hmac.digest(secrets.audit_key(self.seq), message.encode(), "sha256")


def append(connection: Driver, secrets: Secrets, entry: ChainedEvent, before: bytes) -> bytes:
    mac = entry.signature(secrets, before)
    connection.execute(_APPEND, [*entry, mac])
    return mac


def entries(session: Session, limit: int | None = None) -> Iterator[tuple[ChainedEvent, bytes]]:
    """The log in order, each event with its stored signature."""
    query = select(*(getattr(EventRow, name) for name in (*ChainedEvent._fields, "mac")))
    query = query.order_by(EventRow.seq).limit(limit).execution_options(yield_per=2000)
    with session.execute(query) as rows:
        for *fields, mac in rows:
            yield ChainedEvent(*fields), mac
