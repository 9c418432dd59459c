"""Doors."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from fastapi import Response
from pydantic import BaseModel, Field

from app.api.etags import IfMatch, Tagged
from app.api.fields import Change, CreatedIds, Named, Strict
from app.api.guard import CurrentCaller, CurrentSite, also_for, guarded_router
from app.api.problems import documented
from app.biometrics.matching.matchers import Matcher
from app.services.access import budget
from app.services.access import service as access
from app.services.access.schemas import DoorMode, LivenessMode
from app.services.callers import Role
from app.services.site import Site
from app.store import doors as door_store
from app.store import recipes, rows
from app.store import site as site_store
from app.store.sessions import Session
from app.store.tables import MAX_PHOTOS_PER_S, RISK_PER_HOUR, DoorRow
from app.text import Text

router = guarded_router("doors", "/v1/doors")
AUDITORS = also_for(Role.AUDITOR)

Risk = Annotated[float, Field(ge=1e-12, le=0.1, description="False accepts per attempt.")]
HourlyRisk = Annotated[float, Field(ge=1e-9, le=1)]
PhotoRate = Annotated[int, Field(ge=1, le=10_000)]


class NewDoor(Strict):
    name: Text = Field(examples=["Main entrance"])
    mode: DoorMode
    everyone: bool = Field(default=False, description="Admit everybody, even people in no group.")
    risk: Risk | None = Field(
        default=None, description="If null, the server's default for the door's mode is used."
    )
    cropped: bool = Field(
        default=False, description="The door sends photos that are already cropped to the region."
    )
    mirrored: bool = Field(default=False, description="The door's camera gives a mirror image.")
    matcher: Matcher = Matcher.COSINE
    rankings: bool = Field(default=False, description="The door's key may see `candidates`.")
    liveness: LivenessMode = Field(
        default=LivenessMode.CHALLENGE,
        description="With `challenge`, only an attempt with movements can open the door. "
        "With `off`, a picture of a member can. A `cropped` door must say `off`.",
    )
    risk_per_hour: HourlyRisk = Field(
        default=RISK_PER_HOUR,
        description="The most risk that strangers get in an hour, however often they try.",
    )
    max_photos_per_s: PhotoRate = Field(
        default=MAX_PHOTOS_PER_S, description="How many photos or frames each replica takes."
    )


class DoorChange(Change):
    clearable = ("risk",)

    name: Text | None = None
    mode: DoorMode | None = None
    everyone: bool | None = None
    risk: Risk | None = None
    cropped: bool | None = None
    mirrored: bool | None = None
    matcher: Matcher | None = None
    rankings: bool | None = None
    liveness: LivenessMode | None = None
    risk_per_hour: HourlyRisk | None = None
    max_photos_per_s: PhotoRate | None = None


class Door(NewDoor, Named, Tagged):
    untagged = frozenset({"last_seen_at", "key", "risk_level", "tightened"})

    risk_per_attempt: float = Field(description="The risk level while the budget is full.")
    risk_level: float = Field(description="The level at which the next attempt will be judged.")
    tightened: bool = Field(description="Recent failures have made the door stricter.")
    risk_extrapolated: bool = Field(
        description="The risk level is too small to measure with the available data."
    )
    last_seen_at: datetime | None
    created_at: datetime


class DoorWithKey(Door):
    key: str = Field(description="Shown only once, in this response.")


class Doors(BaseModel):
    items: list[Door]


@router.post("", status_code=201)
def create_door(
    site: CurrentSite, caller: CurrentCaller, ids: CreatedIds, body: NewDoor
) -> DoorWithKey:
    with site.transaction(caller) as transaction:
        row, key = access.create_door(transaction, ids.of("door"), **body.model_dump())
        return DoorWithKey(**_door_fields(site, transaction.session, [row])[0], key=key)


@router.get("", openapi_extra=AUDITORS)
def list_doors(site: CurrentSite) -> Doors:
    with site.snapshot() as session:
        doors = _door_fields(site, session, door_store.list_doors(session))
        return Doors(items=[Door(**fields) for fields in doors])


@router.get("/{door_id}", responses=documented(404), openapi_extra=AUDITORS)
def get_door(site: CurrentSite, door_id: UUID, response: Response) -> Door:
    with site.snapshot() as session:
        return _load_door(site, session, door_id).with_header(response)


@router.patch("/{door_id}", responses=documented(404, 412))
def change_door(
    site: CurrentSite,
    caller: CurrentCaller,
    door_id: UUID,
    body: DoorChange,
    response: Response,
    if_match: IfMatch = None,
) -> Door:
    with site.transaction(caller) as transaction:
        if if_match is not None:
            _load_door(site, transaction.session, door_id).must_match(if_match)
        access.update_door(transaction, door_id, **body.changes())
        return _load_door(site, transaction.session, door_id).with_header(response)


@router.post("/{door_id}/key", status_code=201, responses=documented(404))
def replace_door_key(site: CurrentSite, caller: CurrentCaller, door_id: UUID) -> DoorWithKey:
    """Revoke the door's keys immediately, and create a new key."""
    with site.transaction(caller) as transaction:
        key = access.replace_door_key(transaction, door_id)
        row = rows.get(transaction.session, DoorRow, door_id)
        return DoorWithKey(**_door_fields(site, transaction.session, [row])[0], key=key)


@router.delete("/{door_id}", status_code=204, responses=documented(404))
def delete_door(site: CurrentSite, caller: CurrentCaller, door_id: UUID) -> None:
    with site.transaction(caller) as transaction:
        access.delete_door(transaction, door_id)


def _load_door(site: Site, session: Session, door_id: UUID) -> Door:
    row = rows.get(session, DoorRow, door_id)
    return Door(**_door_fields(site, session, [row])[0])


def _door_fields(site: Site, session: Session, door_rows: list[DoorRow]) -> list[dict[str, Any]]:
    pipelines, now = recipes.list_pipelines(session), site_store.now(session)

    def fields_of(row: DoorRow) -> dict[str, Any]:
        limits, left = budget.door_limits(row, site.settings), budget.door_budget(row)
        return {
            **{name: getattr(row, name) for name in Door.model_fields if hasattr(row, name)},
            "risk_per_attempt": limits.usual_level,
            "risk_level": limits.level(left, now),
            "tightened": limits.is_tightened(left, now),
            "risk_extrapolated": budget.is_risk_extrapolated(row, site.settings, pipelines),
        }

    return [fields_of(row) for row in door_rows]
