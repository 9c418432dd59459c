"""The server's problem documents, as exceptions."""

from typing import Any

import httpx


class LintelError(Exception):
    """`code` is stable, `detail` says what to do, and `problem` is the whole document."""

    def __init__(self, problem: dict[str, Any], retry_after_s: float = 0) -> None:
        super().__init__(problem["detail"])
        self.problem, self.retry_after_s = problem, retry_after_s
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]


class NotAllowed(LintelError):
    """The key is wrong, or its role does not allow the call."""


class NotFound(LintelError):
    pass


class Conflict(LintelError):
    pass


class UnusablePhoto(LintelError):
    """`detail` is advice that a door can show."""


class TooManyAttempts(LintelError):
    pass


class Unavailable(LintelError):
    """No answer came, or the server is busy. A door must stay shut."""


BY_STATUS = {
    401: NotAllowed,
    403: NotAllowed,
    404: NotFound,
    409: Conflict,
    412: Conflict,
    429: TooManyAttempts,
}


def error_of(response: httpx.Response) -> LintelError:
    status, retry_after = response.status_code, response.headers.get("retry-after", "")
    if response.headers.get("content-type") == "application/problem+json":
        problem = response.json()
    else:  # from a proxy, or from another program at that address
        problem = {"code": "unexpected_answer", "detail": f"{response.url} answered {status}."}
    error_class = UnusablePhoto if "field" in problem else BY_STATUS.get(status, LintelError)
    return (Unavailable if status >= 500 else error_class)(
        problem, float(retry_after) if retry_after.isdigit() else 0
    )
