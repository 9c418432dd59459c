"""The errors of the auth feature."""

from app.errors import Conflict, LintelError, NotFound


class Unauthenticated(LintelError):
    status = 401


class InvalidPairingCode(Unauthenticated):
    def __init__(self) -> None:
        detail = "That code is wrong, used or expired. Check it, or ask an admin for a new one."
        super().__init__("invalid_pairing_code", detail)


class KeyNotFound(NotFound):
    def __init__(self) -> None:
        super().__init__("key_not_found", "There is no key with that id, or it is revoked.")


class LastAdminKey(Conflict):
    def __init__(self) -> None:
        super().__init__("last_admin_key", "That is the only admin key. Rotate it instead.")
