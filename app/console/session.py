"""Signing in to the console. The browser stores a session cookie, never the API key."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from app.api.fields import Strict
from app.api.guard import COOKIE, CurrentSite, LimitedRoute, authenticated
from app.console.cookies import set_cookie
from app.services.auth import sessions
from app.services.auth.errors import Unauthenticated
from app.services.callers import Caller, Role

router = APIRouter(prefix="/console/session", route_class=LimitedRoute)


class Credentials(Strict):
    key: str | None = None
    link: str | None = None


class SignedIn(BaseModel):
    role: Role
    name: str
    csrf_token: str


@router.get("")
async def get_session(request: Request) -> SignedIn | None:
    try:
        return _signed_in(await authenticated(request), request.cookies.get(COOKIE, ""))
    except Unauthenticated:
        return None


@router.post("")
def sign_in(site: CurrentSite, body: Credentials, request: Request, response: Response) -> SignedIn:
    if body.link:
        caller, token = sessions.sign_in_with_link(site, body.link)
    else:
        caller, token = sessions.sign_in_with_key(site, body.key)
    set_cookie(request, response, COOKIE, token)
    return _signed_in(caller, token)


@router.delete("", status_code=204)
def sign_out(site: CurrentSite, request: Request, response: Response) -> None:
    sessions.sign_out(site, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)


def _signed_in(caller: Caller, token: str) -> SignedIn:
    return SignedIn(role=caller.role, name=caller.name, csrf_token=sessions.csrf_token(token))
