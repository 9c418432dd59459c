"""Transactions that write their changes to the event log. `Site` opens them."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python

from app.services.callers import Caller
from app.services.event_types import EventType
from app.store import chain, revocations
from app.store import site as site_store
from app.store.direct import Driver, driver
from app.store.queue import Job, defer
from app.store.sessions import Session
from app.store.site_key import Keyring, Secrets
from app.store.tables import Base


@dataclass
class SiteLock:
    """The values of the site's row. Only one transaction at a time holds it."""

    secrets: Secrets
    head_seq: int  # of the last event
    head_mac: bytes
    time_zone: str | None
    now: datetime  # when the lock was granted
    webhooks: list[tuple[UUID, UUID | None, list[str]]]  # its id, its only door, its event types


class EventTransaction:
    """It has a plain connection, and can record events."""

    def __init__(self, connection: Driver, keyring: Keyring, caller: Caller) -> None:
        self.connection, self.caller, self._keyring = connection, caller, keyring
        self._lock: SiteLock | None = None

    def lock_site(self) -> SiteLock:
        """Lock the site's row, unless that is done. Doors then wait until the commit."""
        if not self._lock:
            row = site_store.lock(self.connection)
            secrets = self._keyring.unlock(row.key_fingerprint, row.secrets)
            self._lock = SiteLock(
                secrets, row.head_seq, row.head_mac, row.time_zone, row.now, row.webhooks
            )
        return self._lock

    @property
    def now(self) -> datetime:
        """This locks the site's row."""
        return self.lock_site().now

    @property
    def secrets(self) -> Secrets:
        """This locks the site's row."""
        return self.lock_site().secrets

    @property
    def time_zone(self) -> str | None:
        """This locks the site's row."""
        return self.lock_site().time_zone

    def record(
        self,
        event_type: EventType,
        *,
        person: UUID | None = None,
        door: UUID | None = None,
        outcome: str | None = None,
        **data: Any,
    ) -> None:
        """Append an event, and queue its webhooks.

        `data` must hold no name or badge, because an event stays when its person is erased.
        """
        site, text = self.lock_site(), json.dumps(to_jsonable_python(data), separators=(",", ":"))
        event = chain.ChainedEvent(
            site.head_seq + 1,
            site.now,
            event_type.value,
            outcome,
            self.caller.key_id,
            door,
            person,
            text,
        )
        site.head_mac = chain.append(self.connection, site.secrets, event, site.head_mac)
        site.head_seq = event.seq
        for webhook_id, only_door, event_types in site.webhooks:
            if event_type in event_types and only_door in (None, door):
                defer(self.connection, Job.DELIVER, webhook=str(webhook_id), seq=event.seq)


class Transaction(EventTransaction):
    """It also has an ORM session on the same connection."""

    def __init__(self, session: Session, keyring: Keyring, caller: Caller) -> None:
        super().__init__(driver(session), keyring, caller)
        self.session = session

    def note_revocation(
        self, table: type[Base], subject: UUID, other: object = None, **changes: Any
    ) -> None:
        """Note a deletion or a change of limits, so that restoring a backup does not undo it.

        `subject` and `other` identify the row. Without `changes`, the row was deleted.
        """
        revocations.add(self.session, self.lock_site().head_seq, table, subject, other, changes)

    def roll_back(self) -> None:
        self.session.rollback()
