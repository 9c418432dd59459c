"""What every /v1 request must pass before its body is read: a key, and a limit on size."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.formparsers import MultiPartParser
from starlette.types import Message

from app.api.problems import documented
from app.errors import LintelError
from app.services import keys
from app.services.site import Site

MAX_UPLOAD_BYTES = 64 * 2**20
MAX_JSON_BYTES = 64 * 2**10

MultiPartParser.spool_max_size = MAX_UPLOAD_BYTES  # or large photos would pass through the disk

bearer = HTTPBearer(auto_error=False)


class TooLarge(LintelError):
    status = 413

    def __init__(self) -> None:
        limits = f"{MAX_UPLOAD_BYTES >> 20} MiB of photos, or {MAX_JSON_BYTES >> 10} KiB of JSON"
        super().__init__("request_too_large", f"A request holds at most {limits}.")


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(site_of)]


class GuardedRoute(APIRoute):
    """FastAPI reads a body before it runs dependencies, which is too late for these checks."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            token = await bearer(request)
            key = token.credentials if token else None
            await run_in_threadpool(_authenticate, await site_of(request), key)
            return await handle(_limited(request))

        return guarded


def guarded_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Depends(bearer)],  # for the OpenAPI document
        responses=documented(401, 413, 422, 503),
    )


def _authenticate(site: Site, key: str | None) -> None:
    with site.transaction() as session:
        keys.authenticate(session, key)


def _limited(request: Request) -> Request:
    is_upload = request.headers.get("content-type", "").lower().startswith("multipart/")
    left = MAX_UPLOAD_BYTES if is_upload else MAX_JSON_BYTES
    if int(request.headers.get("content-length", 0)) > left:
        raise TooLarge

    async def receive() -> Message:
        nonlocal left
        message = await request.receive()
        left -= len(message.get("body", b""))
        if left < 0:
            raise TooLarge
        return message

    return Request(request.scope, receive)
