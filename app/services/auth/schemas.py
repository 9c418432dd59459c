"""The values of the auth feature."""

from typing import NamedTuple

from app.services.callers import Caller
from app.store.tables import KeyRow


class IssuedKey(NamedTuple):
    row: KeyRow
    secret: str  # only its hash is stored, so it can be shown only now


class SignIn(NamedTuple):
    caller: Caller
    token: str  # for the session's cookie
