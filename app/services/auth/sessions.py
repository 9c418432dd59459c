"""Signed-in browsers. A session acts as the key that opened it, and ends when that key does."""

import hmac
import secrets
from datetime import timedelta
from uuid import UUID

from app.services.auth.errors import Unauthenticated
from app.services.auth.schemas import SignIn
from app.services.auth.service import authenticate, digest
from app.services.callers import Role
from app.services.event_types import EventType
from app.services.site import Site
from app.store import keys
from app.store.sessions import Session

SESSION_LIFETIME, LINK_LIFETIME = timedelta(hours=12), timedelta(hours=1)


def sign_in_with_key(site: Site, key: str | None) -> SignIn:
    caller = authenticate(site, key)
    caller.require(Role.ADMIN, Role.ENROLLER, Role.AUDITOR)
    assert caller.key_id
    with site.transaction(caller) as transaction:
        token = _issue_token(transaction.session, caller.key_id, is_link=False)
        transaction.record(EventType.KEY_SIGNED_IN)
    return SignIn(caller, token)


def sign_in_with_link(site: Site, link: str) -> SignIn:
    """A link works once."""
    with site.unlogged_transaction() as session:
        if not (key_id := keys.use_link(session, digest(link))):
            raise Unauthenticated("invalid_link", "That link was used or has expired. Use a key.")
        token = _issue_token(session, key_id, is_link=False)
    caller = authenticate(site, token, is_session=True)
    with site.transaction(caller) as transaction:
        transaction.record(EventType.KEY_SIGNED_IN)
    return SignIn(caller, token)


def sign_out(site: Site, token: str) -> None:
    with site.unlogged_transaction() as session:
        keys.delete_session(session, digest(token))


def create_link(site: Site, key_id: UUID) -> str:
    """The token of a link that signs a browser in as this key."""
    with site.unlogged_transaction() as session:
        return _issue_token(session, key_id, is_link=True)


def csrf_token(cookie: str) -> str:
    """The page sends this in a header. Another web site can neither read nor guess it."""
    return hmac.new(cookie.encode(errors="replace"), b"csrf", "sha256").hexdigest()


def _issue_token(session: Session, key_id: UUID, *, is_link: bool) -> str:
    token, lifetime = secrets.token_urlsafe(32), LINK_LIFETIME if is_link else SESSION_LIFETIME
    keys.add_session(session, digest(token), key_id, lifetime, is_link=is_link)
    return token
