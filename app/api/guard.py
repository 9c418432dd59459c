"""Checks that run before a request body is read: the key, its role, and the size limit."""

import hmac
from asyncio import to_thread
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from app.api.bodies import limited
from app.api.problems import documented
from app.errors import Forbidden
from app.services.auth import service as auth
from app.services.auth import sessions
from app.services.callers import Caller, Role
from app.services.site import Site
from app.stopwatch import stage

COOKIE, CSRF_HEADER = "lintel_session", "x-csrf-token"
DOOR_COOKIE, DOOR_CSRF_HEADER = "lintel_door", "x-door-csrf-token"
ROLES = "x-roles"  # an OpenAPI extension; only admins may call a route without it

bearer = HTTPBearer(auto_error=False)


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def caller_of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentSite = Annotated[Site, Depends(site_of)]
CurrentCaller = Annotated[Caller, Depends(caller_of)]


def also_for(*roles: Role) -> dict[str, Any]:
    """Build an `openapi_extra` that allows admins and `roles`. The guard enforces this list."""
    return {ROLES: [Role.ADMIN, *roles]}


class LimitedRoute(APIRoute):
    """Runs the checks first. As dependencies, they would run after FastAPI reads the body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked_handler(request: Request) -> Response:
            await self.admit(request)
            has_caller = hasattr(request.state, "caller")
            async with limited(request, may_upload=has_caller) as limited_request:
                return await handle(limited_request)

        return checked_handler

    async def admit(self, request: Request) -> None:
        """Allow every caller."""


class GuardedRoute(LimitedRoute):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["openapi_extra"] = options.get("openapi_extra") or also_for()
        self._roles = options["openapi_extra"][ROLES]
        super().__init__(*arguments, **options)

    async def admit(self, request: Request) -> None:
        with stage("key"):
            request.state.caller = caller = await authenticated(request)
        caller.require(*self._roles)


async def authenticated(request: Request) -> Caller:
    """Identify the caller by the API key or, if there is none, by a page's cookie.

    One browser can hold the cookies of the console and of the door page. The door page sends its
    own CSRF header with every request, and that selects its cookie.
    """
    site, is_door_page = await site_of(request), DOOR_CSRF_HEADER in request.headers
    cookie = request.cookies.get(DOOR_COOKIE if is_door_page else COOKIE)
    if "authorization" in request.headers or not cookie:
        token = await bearer(request)
        return await to_thread(auth.authenticate, site, token.credentials if token else None)
    if is_door_page:
        _check_csrf_token(request.headers[DOOR_CSRF_HEADER], cookie)
        return await to_thread(auth.authenticate_door, site, cookie)
    if request.method != "GET":
        _check_csrf_token(request.headers.get(CSRF_HEADER, ""), cookie)
    return await to_thread(auth.authenticate, site, cookie, is_session=True)


def _check_csrf_token(token: str, cookie: str) -> None:
    if not hmac.compare_digest(token.encode(), sessions.csrf_token(cookie).encode()):
        raise Forbidden("bad_csrf_token", "The page is out of date. Load it again.")


def guarded_router(tag: str, prefix: str = "/v1") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Depends(bearer)],  # for the OpenAPI document
        responses=documented(400, 401, 403, 413, 422, 503),
    )
