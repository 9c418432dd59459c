"""The base of every error that a user is meant to read."""

from typing import Any


class LintelError(Exception):
    """A failure with a stable `code` for programs and a `detail` that says what to do."""

    status = 400
    retry_after_s: int | None = None

    def __init__(self, code: str, detail: str, **extras: Any) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.extras = extras

    def __reduce__(self) -> tuple[Any, ...]:
        """Let a worker process pickle the error, whatever arguments its constructor takes."""
        return type(self).__new__, (type(self),), vars(self)

    def __str__(self) -> str:
        return self.detail


class SetupError(LintelError):
    """A problem that the operator must fix before Lintel can run."""

    status = 503
    retry_after_s = 2

    def __init__(self, detail: str) -> None:
        super().__init__("not_set_up", detail)


class NotFound(LintelError):
    status = 404


class Forbidden(LintelError):
    status = 403


class Conflict(LintelError):
    status = 409


class InvalidRequest(LintelError):
    status = 422
