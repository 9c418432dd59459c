"""A transaction that changes the site, and so has to be on the record."""

import json
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.services.callers import Caller
from app.store import chain
from app.store.direct import Driver, driver
from app.store.queue import Job, defer
from app.store.site_key import Keyring, Secrets
from app.store.tables import Base, RevocationRow


class Event(StrEnum):
    ACCESS_GRANTED = "access.granted"
    ACCESS_DENIED = "access.denied"
    RECOGNITION_DECIDED = "recognition.decided"  # for a key that is not a door's
    PHOTO_REFUSED = "photo.refused"
    PERSON_CREATED = "person.created"
    PERSON_CHANGED = "person.changed"
    PERSON_EXPORTED = "person.exported"
    PERSON_ERASED = "person.erased"
    CONSENT_GIVEN = "consent.given"
    CONSENT_WITHDRAWN = "consent.withdrawn"
    SAMPLES_ADDED = "samples.added"
    SAMPLE_ERASED = "sample.erased"
    DOOR_CREATED = "door.created"
    DOOR_CHANGED = "door.changed"
    DOOR_DELETED = "door.deleted"
    GROUP_CREATED = "group.created"
    GROUP_CHANGED = "group.changed"
    GROUP_DELETED = "group.deleted"
    KEY_CREATED = "key.created"
    KEY_REVOKED = "key.revoked"
    KEY_SIGNED_IN = "key.signed_in"
    WEBHOOK_CREATED = "webhook.created"
    WEBHOOK_DELETED = "webhook.deleted"
    PIPELINE_SWITCHED = "pipeline.switched"
    CALIBRATION_CHANGED = "calibration.changed"
    SITE_CHANGED = "site.changed"
    SITE_BACKED_UP = "site.backed_up"
    SITE_RESTORED = "site.restored"
    SITE_REKEYED = "site.rekeyed"
    EVENTS_PRUNED = "events.pruned"


_LOCK = """
    SELECT key_fingerprint, secrets, head_seq, head_mac, time_zone, clock_timestamp(),
        ARRAY(SELECT ROW(id, door_id, types) FROM webhooks)
    FROM site FOR UPDATE"""


@dataclass
class Turn:
    """The site's row, which one transaction at a time holds until it ends."""

    secrets: Secrets
    seq: int
    mac: bytes
    time_zone: str | None
    now: datetime
    webhooks: list[tuple[UUID, UUID | None, list[str]]]


class Journal:
    """All of an action that a door's decision needs."""

    def __init__(self, connection: Driver, keyring: Keyring, caller: Caller) -> None:
        self.connection, self.caller, self._keyring = connection, caller, keyring

    @cached_property
    def turn(self) -> Turn:
        """Doors wait from the first use of this until the commit."""
        (row,) = self.connection.execute(_LOCK, binary=True).fetchall()
        return Turn(self._keyring.unlock(*row[:2]), *row[2:])

    def record(
        self,
        kind: Event,
        *,
        person: UUID | None = None,
        door: UUID | None = None,
        outcome: str | None = None,
        **data: Any,
    ) -> None:
        """`data` must name nobody, since an event cannot be changed when they are erased."""
        turn, text = self.turn, json.dumps(to_jsonable_python(data), separators=(",", ":"))
        entry = chain.Entry(
            turn.seq + 1, turn.now, kind.value, outcome, self.caller.key_id, door, person, text
        )
        turn.seq, turn.mac = entry.seq, chain.append(self.connection, turn.secrets, entry, turn.mac)
        for webhook, only_door, kinds in turn.webhooks:
            if kind in kinds and only_door in (None, door):
                defer(self.connection, Job.DELIVER, webhook=str(webhook), seq=entry.seq)


class Action(Journal):
    def __init__(self, session: Session, keyring: Keyring, caller: Caller) -> None:
        super().__init__(driver(session), keyring, caller)
        self.session = session

    def revoke(
        self, table: type[Base], subject: UUID, other: object = None, **changes: Any
    ) -> None:
        """Note that a row was deleted, or that its limits became `changes`, for later restores."""
        row = RevocationRow(seq=self.turn.seq, kind=table.__tablename__, subject=subject)
        row.other, row.changes = str(other) if other else None, to_jsonable_python(changes) or None
        self.session.add(row)

    def was_deleted(self, missing_id: UUID) -> bool:
        """Whether a row that is not there once had this id."""
        return (
            self.session.scalar(select(exists().where(RevocationRow.subject == missing_id))) is True
        )
