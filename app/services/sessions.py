"""Browsers that are signed in. A session acts as its key, and ends when the key does."""

import hmac
import secrets
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, func
from sqlalchemy.orm import Session

from app.services import keys
from app.services.action import Event
from app.services.callers import Caller, Role
from app.services.site import Site
from app.store.tables import SessionRow

LIFETIME, LINK_LIFETIME = timedelta(hours=12), timedelta(hours=1)


def sign_in(site: Site, *, key: str | None, link: str | None) -> tuple[Caller, str]:
    """Exchange a key, or a link that is used up by it, for a session's token."""
    if link:
        with site.transaction() as session:
            unused = delete(SessionRow).filter_by(digest=keys.digest(link), is_link=True)
            unused = unused.where(SessionRow.expires_at > func.now())
            if not (key_id := session.scalar(unused.returning(SessionRow.key_id))):
                raise keys.Unauthenticated("invalid_link", "That link is used up. Sign in by key.")
            token = _issue(session, key_id, is_link=False)
        caller = keys.authenticate(site, token, is_session=True)
    else:
        caller = keys.authenticate(site, key)
        caller.require(Role.ADMIN, Role.ENROLLER, Role.AUDITOR)
    with site.action(caller) as action:
        if caller.key_id and not link:
            token = _issue(action.session, caller.key_id, is_link=False)
        action.record(Event.KEY_SIGNED_IN)
    return caller, token


def sign_out(site: Site, token: str) -> None:
    with site.transaction() as session:
        session.execute(delete(SessionRow).filter_by(digest=keys.digest(token)))


def new_link(site: Site, key_id: UUID) -> str:
    with site.transaction() as session:
        return _issue(session, key_id, is_link=True)


def csrf_token(token: str) -> str:
    """The page repeats this in a header. Another site can neither read nor guess it."""
    return hmac.new(token.encode(errors="replace"), b"csrf", "sha256").hexdigest()


def _issue(session: Session, key_id: UUID, *, is_link: bool) -> str:
    token, expires_at = (
        secrets.token_urlsafe(32),
        func.now() + (LINK_LIFETIME if is_link else LIFETIME),
    )
    session.add(
        SessionRow(digest=keys.digest(token), key_id=key_id, is_link=is_link, expires_at=expires_at)
    )
    return token
