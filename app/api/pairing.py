"""Pairing a reader with a door, and what a reader may know about its own door."""

from datetime import datetime
from uuid import UUID

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.fields import Named, Strict
from app.api.guard import ROLES, CurrentCaller, CurrentSite, LimitedRoute, guarded_router
from app.api.problems import documented
from app.services.access import pairing
from app.services.access.schemas import DoorMode, LivenessMode
from app.services.callers import Role
from app.services.recognition.service import record_heartbeat
from app.text import Text

with_key = guarded_router("doors")
without_key = APIRouter(prefix="/v1", tags=["doors"], route_class=LimitedRoute)


class PairingCode(BaseModel):
    code: str = Field(description="Shown only once, in this response.", examples=["7KQ2-M9XD-4HTA"])
    expires_at: datetime


class NewPairing(Strict):
    code: Text = Field(description="Case, spaces and dashes are ignored.")


class OwnDoor(Named):
    mode: DoorMode
    liveness: LivenessMode
    cropped: bool
    mirrored: bool


class Pairing(BaseModel):
    door: OwnDoor
    key: str = Field(description="Shown only once, in this response.")


@with_key.post("/doors/{door_id}/pairing-code", status_code=201, responses=documented(404))
def create_pairing_code(site: CurrentSite, caller: CurrentCaller, door_id: UUID) -> PairingCode:
    """Create a code that pairs one reader within ten minutes. It replaces the door's last code."""
    with site.transaction(caller) as transaction:
        return PairingCode(**pairing.create_code(transaction, door_id)._asdict())


@without_key.post("/pairings", status_code=201, responses=documented(400, 401, 413, 422, 503))
def pair_reader(site: CurrentSite, body: NewPairing) -> Pairing:
    """Exchange a pairing code for a new key of its door. This call needs no key."""
    door, key = pairing.pair(site, body.code)
    return Pairing(door=OwnDoor.model_validate(door), key=key)


@with_key.get("/door", openapi_extra={ROLES: [Role.DOOR]})
def get_own_door(site: CurrentSite, caller: CurrentCaller) -> OwnDoor:
    """The settings that a reader needs. The call also updates the door's `last_seen_at`."""
    record_heartbeat(site, caller)
    return OwnDoor.model_validate(caller.door)


router = APIRouter()
router.include_router(with_key)
router.include_router(without_key)
