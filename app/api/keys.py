"""API keys. A door's key is created together with the door."""

from datetime import datetime, timedelta
from typing import Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field

from app.api.fields import Named, Strict
from app.api.guard import CurrentCaller, CurrentSite, also_for, guarded_router
from app.api.problems import documented
from app.services.auth import service as auth
from app.services.callers import Role
from app.store import keys as key_store
from app.store.tables import KeyRow
from app.text import Moment, Text

router = guarded_router("keys", "/v1/keys")


class NewKey(Strict):
    name: Text = Field(description="Who or what will hold it.", examples=["Reception"])
    role: Literal["admin", "enroller", "auditor"]
    expires_at: Moment | None = None


class Rotation(Strict):
    overlap_s: int = Field(
        default=0, ge=0, le=30 * 86400, description="How many more seconds the old key stays valid."
    )


class Key(Named):
    role: Role
    door_id: UUID | None
    expires_at: datetime | None
    revoked_at: datetime | None
    created_at: datetime


class ShownKey(Key):
    key: str = Field(description="Shown only once, in this response.")

    @classmethod
    def of(cls, row: KeyRow, key: str) -> Self:
        return cls(**Key.model_validate(row).model_dump(), key=key)


class Keys(BaseModel):
    items: list[Key]


@router.post("", status_code=201)
def create_key(site: CurrentSite, caller: CurrentCaller, body: NewKey) -> ShownKey:
    with site.transaction(caller) as transaction:
        row, key = auth.create_key(
            transaction, role=Role(body.role), name=body.name, expires_at=body.expires_at
        )
        return ShownKey.of(row, key)


@router.get("", openapi_extra=also_for(Role.AUDITOR))
def list_keys(site: CurrentSite) -> Keys:
    with site.snapshot() as session:
        return Keys(items=[Key.model_validate(row) for row in key_store.list_keys(session)])


@router.post("/{key_id}/rotate", status_code=201, responses=documented(404))
def rotate_key(
    site: CurrentSite, caller: CurrentCaller, key_id: UUID, body: Rotation | None = None
) -> ShownKey:
    """Replace this key with a new key that has the same role, door and lifetime."""
    overlap = timedelta(seconds=body.overlap_s if body else 0)
    with site.transaction(caller) as transaction:
        return ShownKey.of(*auth.rotate_key(transaction, key_id, overlap))


@router.delete("/{key_id}", status_code=204, responses=documented(404, 409))
def revoke_key(site: CurrentSite, caller: CurrentCaller, key_id: UUID) -> None:
    with site.transaction(caller) as transaction:
        auth.revoke_key(transaction, key_id)
