"""API keys. They are long and random, so a plain SHA-256 is enough to store them safely."""

import hashlib
import logging
import secrets
from datetime import datetime, timedelta
from uuid import UUID

from app.errors import InvalidRequest
from app.services.auth.errors import KeyNotFound, LastAdminKey, Unauthenticated
from app.services.auth.schemas import IssuedKey
from app.services.callers import Caller, Role
from app.services.event_types import EventType
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import keys, pairing, rows
from app.store.tables import KeyRow

log = logging.getLogger(__name__)


def authenticate(site: Site, secret: str | None, *, is_session: bool = False) -> Caller:
    """`secret` is a key, or a session's token."""
    if not (
        secret and (key := keys.find_valid(site.engine, digest(secret), by_session=is_session))
    ):
        detail = "Send a valid key as `Authorization: Bearer KEY`."
        raise Unauthenticated("invalid_key" if secret else "missing_key", detail)
    return Caller(Role(key.role), key.id, key.name, key.door)


def authenticate_door(site: Site, secret: str) -> Caller:
    """Only a door's key is accepted."""
    if not (caller := authenticate(site, secret)).door:
        raise Unauthenticated("invalid_key", "That is not a door's key.")
    return caller


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.strip().encode(errors="replace")).digest()


def create_key(
    transaction: Transaction,
    *,
    role: Role,
    name: str,
    door_id: UUID | None = None,
    expires_at: datetime | None = None,
    secret: str | None = None,
) -> IssuedKey:
    """The `secret` is random unless it is given."""
    if expires_at and expires_at <= transaction.now:
        raise InvalidRequest("invalid_request", "expires_at: give a time in the future.")
    secret = secret or f"lintel_{role}_{secrets.token_urlsafe(32)}"
    key = KeyRow(
        role=role, name=name, door_id=door_id, expires_at=expires_at, digest=digest(secret)
    )
    rows.save(transaction.session, key)
    transaction.record(
        EventType.KEY_CREATED, door=door_id, key=key.id, role=role, expires_at=expires_at
    )
    return IssuedKey(key, secret)


def rotate_key(transaction: Transaction, key_id: UUID, overlap: timedelta) -> IssuedKey:
    """Issue a key with the same role and lifetime. The old one still works for `overlap`."""
    old, now = _get_unrevoked(transaction, key_id), transaction.now
    expires_at = now + (old.expires_at - old.created_at) if old.expires_at else None
    if overlap:
        old.expires_at = min(now + overlap, old.expires_at or now + overlap)
    else:
        old.revoked_at = now
    _void_pairing_code(transaction, old.door_id)
    after_s = overlap.total_seconds()
    transaction.record(EventType.KEY_REVOKED, door=old.door_id, key=old.id, after_s=after_s)
    return create_key(
        transaction, role=Role(old.role), name=old.name, door_id=old.door_id, expires_at=expires_at
    )


def revoke_key(transaction: Transaction, key_id: UUID) -> None:
    key = _get_unrevoked(transaction, key_id)
    if key.role == Role.ADMIN and not keys.has_another_valid(transaction.session, key):
        raise LastAdminKey
    _revoke(transaction, key)
    _void_pairing_code(transaction, key.door_id)


def revoke_door_keys(transaction: Transaction, door_id: UUID) -> None:
    _void_pairing_code(transaction, door_id)
    for key in keys.list_unrevoked(transaction.session, door_id=door_id):
        _revoke(transaction, key)


def create_first_admin_key(site: Site, secret: str | None) -> IssuedKey | None:
    """Returns None if the site has ever had a key."""
    with site.transaction() as transaction:
        if not keys.any_exist(transaction.session):
            return create_key(transaction, role=Role.ADMIN, name="Admin", secret=secret)
        if secret and not keys.any_exist(transaction.session, digest=digest(secret)):
            log.warning(
                "LINTEL_ADMIN_KEY only sets a site's first key. Use `lintel new-admin-key`."
            )
    return None


def replace_admin_keys(transaction: Transaction) -> IssuedKey:
    for key in keys.list_unrevoked(transaction.session, role=Role.ADMIN):
        _revoke(transaction, key)
    return create_key(transaction, role=Role.ADMIN, name="Admin")


def _revoke(transaction: Transaction, key: KeyRow) -> None:
    key.revoked_at = transaction.now
    transaction.record(EventType.KEY_REVOKED, door=key.door_id, key=key.id)


def _void_pairing_code(transaction: Transaction, door_id: UUID | None) -> None:
    """Otherwise whoever lost a door's key could get a new one with a code that they have seen."""
    if door_id:
        pairing.delete_code(transaction.session, door_id)


def _get_unrevoked(transaction: Transaction, key_id: UUID) -> KeyRow:
    key = rows.find(transaction.session, KeyRow, key_id)
    if not key or key.revoked_at:
        raise KeyNotFound
    return key
