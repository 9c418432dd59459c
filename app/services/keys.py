"""API keys. They are long and random, so a plain SHA-256 protects them at rest."""

import hashlib
import logging
import secrets
from dataclasses import fields
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, exists, func, or_, select
from sqlalchemy.orm import Session

from app.errors import Conflict, InvalidRequest, LintelError, NotFound
from app.services.action import Action, Event
from app.services.callers import Caller, Door, Role
from app.services.site import Site
from app.store.direct import one_query
from app.store.tables import KeyRow

log = logging.getLogger(__name__)

_DOOR = ", ".join(f"doors.{field.name}" for field in fields(Door) if field.name != "now")
_CALLER = f"""
    SELECT role, keys.id, keys.name, {_DOOR}, now() FROM keys LEFT JOIN doors ON doors.id = door_id
    WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now()) AND """
_BY_KEY = _CALLER + "digest = %s"
_BY_SESSION = f"""{_CALLER} keys.id =
    (SELECT key_id FROM sessions WHERE digest = %s AND NOT is_link AND expires_at > now())"""


class Unauthenticated(LintelError):
    status = 401


def authenticate(site: Site, secret: str | None, *, is_session: bool = False) -> Caller:
    query = _BY_SESSION if is_session else _BY_KEY
    if not (secret and (rows := one_query(site.engine, query, digest(secret)))):
        detail = "Send a valid key as `Authorization: Bearer KEY`."
        raise Unauthenticated("invalid_key" if secret else "missing_key", detail)
    role, key_id, name, *door = rows[0]
    return Caller(Role(role), key_id, name, Door(*door) if door[0] else None)


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.strip().encode(errors="replace")).digest()


def create(
    action: Action,
    *,
    role: Role,
    name: str,
    door_id: UUID | None = None,
    expires_at: datetime | None = None,
    given: str | None = None,
) -> tuple[KeyRow, str]:
    """The row, and the key, which is never known again."""
    if expires_at and expires_at <= action.turn.now:
        raise InvalidRequest("invalid_request", "expires_at: give a time in the future.")
    key = given or f"lintel_{role}_{secrets.token_urlsafe(32)}"
    row = KeyRow(role=role, name=name, door_id=door_id, expires_at=expires_at, digest=digest(key))
    action.session.add(row)
    action.session.flush()
    action.record(Event.KEY_CREATED, door=door_id, key=row.id, role=role, expires_at=expires_at)
    return row, key


def listed(session: Session) -> list[KeyRow]:
    return list(session.scalars(select(KeyRow).order_by(KeyRow.created_at, KeyRow.id)))


def rotate(action: Action, key_id: UUID, overlap: timedelta) -> tuple[KeyRow, str]:
    """A key like this one. The old one works on for `overlap`, so that a door need not stop."""
    old, now = _live(action, key_id), action.turn.now
    expires_at = now + (old.expires_at - old.created_at) if old.expires_at else None
    if overlap:
        old.expires_at = min(now + overlap, old.expires_at or now + overlap)
    else:
        old.revoked_at = now
    action.record(Event.KEY_REVOKED, door=old.door_id, key=old.id, after_s=overlap.total_seconds())
    role = Role(old.role)
    return create(action, role=role, name=old.name, door_id=old.door_id, expires_at=expires_at)


def revoke(action: Action, key_id: UUID) -> None:
    row = _live(action, key_id)
    other_admins = exists().where(_usable(), KeyRow.role == Role.ADMIN, KeyRow.id != key_id)
    if row.role == Role.ADMIN and not action.session.scalar(select(other_admins)):
        raise Conflict("last_admin_key", "That is the only admin key. Rotate it instead.")
    _revoke(action, row)


def revoke_all(action: Action, which: ColumnElement[bool]) -> None:
    for row in action.session.scalars(select(KeyRow).where(which, KeyRow.revoked_at.is_(None))):
        _revoke(action, row)


def ensure_admin_key(site: Site, given: str | None) -> tuple[KeyRow, str] | None:
    """Give a new site its first key, and return it."""
    with site.action() as action:
        if not action.session.scalar(select(exists(KeyRow))):
            return create(action, role=Role.ADMIN, name="Admin", given=given)
        if given and not action.session.scalar(select(KeyRow.id).filter_by(digest=digest(given))):
            log.warning(
                "LINTEL_ADMIN_KEY only sets a site's first key. Use `lintel new-admin-key`."
            )
    return None


def replace_admin_keys(action: Action) -> str:
    revoke_all(action, KeyRow.role == Role.ADMIN)
    return create(action, role=Role.ADMIN, name="Admin")[1]


def _revoke(action: Action, row: KeyRow) -> None:
    row.revoked_at = action.turn.now
    action.record(Event.KEY_REVOKED, door=row.door_id, key=row.id)


def _usable() -> ColumnElement[bool]:
    unexpired = or_(KeyRow.expires_at.is_(None), KeyRow.expires_at > func.now())
    return KeyRow.revoked_at.is_(None) & unexpired


def _live(action: Action, key_id: UUID) -> KeyRow:
    if (row := action.session.get(KeyRow, key_id)) and not row.revoked_at:
        return row
    raise NotFound("key_not_found", "There is no key with that id, or it is revoked.")
