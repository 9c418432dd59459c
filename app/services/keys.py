"""API keys. They are long and random, so a plain SHA-256 protects them at rest."""

import hashlib
import logging
import secrets

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from app.errors import LintelError
from app.store.database import Lock, hold
from app.store.tables import KeyRow

log = logging.getLogger(__name__)

ADMIN = "admin"


class Unauthenticated(LintelError):
    status = 401


def authenticate(session: Session, key: str | None) -> None:
    if not (key and _known(session, key)):
        detail = "Send a valid key as `Authorization: Bearer KEY`."
        raise Unauthenticated("invalid_key" if key else "missing_key", detail)


def ensure_admin_key(session: Session, given: str | None) -> str | None:
    """Give a new site its first key. Return the key if it was made here, to be shown once."""
    hold(session, Lock.SETUP)
    if not session.scalar(select(exists(KeyRow))):
        key = replace_admin_key(session, given)
        return None if given else key
    if given and not _known(session, given):
        log.warning("LINTEL_ADMIN_KEY only sets a site's first key. Use `lintel new-admin-key`.")
    return None


def replace_admin_key(session: Session, given: str | None = None) -> str:
    key = given or f"lintel_{secrets.token_urlsafe(32)}"
    session.execute(delete(KeyRow).where(KeyRow.role == ADMIN))
    session.add(KeyRow(role=ADMIN, digest=_digest(key)))
    return key


def _known(session: Session, key: str) -> bool:
    return session.scalar(select(KeyRow.id).where(KeyRow.digest == _digest(key))) is not None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.strip().encode()).digest()
