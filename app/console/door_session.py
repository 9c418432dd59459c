"""Pairing the door page. Its key is kept in a cookie that no script can read."""

from datetime import timedelta
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from app.api.guard import DOOR_COOKIE, CurrentSite, LimitedRoute
from app.api.pairing import NewPairing
from app.biometrics.region import Modality
from app.console.cookies import set_cookie
from app.services.access import pairing
from app.services.auth import service as auth
from app.services.auth import sessions
from app.services.auth.errors import Unauthenticated

# The choice is a cookie too, because Safari deletes what a script has stored after seven days.
MODALITY_COOKIE, EITHER = "lintel_door_modality", "either"
COOKIE_LIFETIME = timedelta(days=400)  # the longest that browsers allow

router = APIRouter(prefix="/door", route_class=LimitedRoute)


class PagePairing(NewPairing):
    modality: Modality | None = None


class DoorSession(BaseModel):
    state: Literal["paired", "unpaired", "revoked"]
    csrf_token: str | None = None
    modality: Modality | None = None


@router.post("/pairing", status_code=201)
def pair_page(
    site: CurrentSite, body: PagePairing, request: Request, response: Response
) -> DoorSession:
    return _keep_paired(request, response, pairing.pair(site, body.code).key, body.modality)


@router.post("/session")
def renew_session(site: CurrentSite, request: Request, response: Response) -> DoorSession:
    """Renew the cookies. It needs no CSRF token, because it changes nothing else."""
    if not (key := request.cookies.get(DOOR_COOKIE)):
        return DoorSession(state="unpaired")
    try:
        auth.authenticate_door(site, key)
    except Unauthenticated:
        return DoorSession(state="revoked")
    chosen = request.cookies.get(MODALITY_COOKIE, EITHER)
    return _keep_paired(request, response, key, Modality(chosen) if chosen in Modality else None)


def _keep_paired(
    request: Request, response: Response, key: str, modality: Modality | None
) -> DoorSession:
    set_cookie(request, response, DOOR_COOKIE, key, COOKIE_LIFETIME)
    set_cookie(request, response, MODALITY_COOKIE, modality or EITHER, COOKIE_LIFETIME)
    return DoorSession(state="paired", csrf_token=sessions.csrf_token(key), modality=modality)
