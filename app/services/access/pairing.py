"""Pairing a reader: an admin creates a short code, and the reader exchanges it for a door's key.

There are 29^12 codes. A million guesses a second find one within its lifetime with a chance of
2e-9. So wrong guesses are not counted, and a stranger cannot lock the admin out of pairing.
"""

import secrets
import unicodedata
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from app.services.auth import service as auth
from app.services.auth.errors import InvalidPairingCode
from app.services.callers import Role
from app.services.event_types import EventType
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import pairing, rows
from app.store.site_key import Secrets
from app.store.tables import DoorRow

CODE_LIFETIME = timedelta(minutes=10)
GROUPS, GROUP_LENGTH = 3, 4
ALPHABET = "0123456789ACDEFGHJKMNPQRTVWXY"
# A letter that is not in the alphabet is read as the character that it looks like.
LOOK_ALIKES = str.maketrans("OILZSBU", "011258V")


class PairingCode(NamedTuple):
    code: str  # only its keyed hash is stored, so it can be shown only now
    expires_at: datetime


class PairedReader(NamedTuple):
    door: DoorRow
    key: str


def create_code(transaction: Transaction, door_id: UUID) -> PairingCode:
    """It replaces the door's earlier code."""
    rows.get(transaction.session, DoorRow, door_id)
    code = "-".join(_random_group() for _ in range(GROUPS))
    expires_at = transaction.now + CODE_LIFETIME
    digest = _digest(transaction.secrets, code)
    pairing.replace_code(transaction.session, door_id, digest, expires_at)
    transaction.record(EventType.DOOR_PAIRING_CODE_CREATED, door=door_id, expires_at=expires_at)
    return PairingCode(code, expires_at)


def pair(site: Site, code: str) -> PairedReader:
    """Use up the code, and add a key to its door. The door's other keys stay valid."""
    # Anybody can send a code, so a wrong one must not take the site's lock, for which doors wait.
    with site.snapshot() as session:
        digest = _digest(site.secrets(session), code)
        if not pairing.is_valid(session, digest):
            raise InvalidPairingCode
    with site.transaction() as transaction:
        if not (door_id := pairing.use_code(transaction.session, digest, transaction.now)):
            raise InvalidPairingCode
        door = rows.get(transaction.session, DoorRow, door_id)
        key = auth.create_key(transaction, role=Role.DOOR, name=door.name, door_id=door_id)
        transaction.record(EventType.DOOR_PAIRED, door=door_id, key=key.row.id)
    return PairedReader(door, key.secret)


def _random_group() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(GROUP_LENGTH))


def _digest(site_secrets: Secrets, code: str) -> str:
    """Case, spaces, dashes and look-alike characters make no difference."""
    capitals = unicodedata.normalize("NFKC", code).upper().translate(LOOK_ALIKES)
    return site_secrets.digest("pairing code", "".join(filter(str.isalnum, capitals)))
