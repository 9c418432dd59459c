"""Cookies that scripts cannot read, and that other web sites cannot send."""

from datetime import timedelta

from fastapi import Request, Response


def set_cookie(
    request: Request, response: Response, name: str, value: str, lifetime: timedelta | None = None
) -> None:
    """Without a `lifetime`, the cookie lasts until the browser is closed."""
    max_age = int(lifetime.total_seconds()) if lifetime else None
    secure = _is_https(request)
    response.set_cookie(name, value, max_age, httponly=True, samesite="strict", secure=secure)


def _is_https(request: Request) -> bool:
    """Behind a TLS proxy the request itself is plain HTTP, so the headers are read too."""
    origin, forwarded = (request.headers.get(name, "") for name in ("origin", "x-forwarded-proto"))
    return any(text.startswith("https") for text in (request.url.scheme, origin, forwarded))
