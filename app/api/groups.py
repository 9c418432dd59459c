"""Groups: which doors their members may pass, and when."""

from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field

from app.api.etags import IfMatch, Tagged
from app.api.fields import Change, Ids, Named, Strict
from app.api.guard import CurrentCaller, CurrentSite, also_for, guarded_router
from app.api.problems import documented
from app.services.access import service as access
from app.services.access.schemas import Hours
from app.services.callers import Role
from app.store import doors as door_store
from app.store import rows
from app.store.tables import GroupRow
from app.text import Text

router = guarded_router("doors", "/v1/groups")

Week = Annotated[
    list[Hours] | None,
    Field(
        max_length=50,
        description="In the site's time zone. Null means always. An empty list means never.",
    ),
]


class NewGroup(Strict):
    name: Text = Field(examples=["Office staff"])
    doors: Ids = Field(default=[])
    hours: Week = None


class GroupChange(Change):
    clearable = ("hours",)

    name: Text | None = None
    doors: Ids | None = None
    hours: Week = None


class Group(Named, Tagged):
    doors: list[Named]
    hours: Week


class Groups(BaseModel):
    items: list[Group]


@router.post("", status_code=201, responses=documented(404, 409))
def create_group(site: CurrentSite, caller: CurrentCaller, body: NewGroup) -> Group:
    with site.transaction(caller) as transaction:
        row = access.create_group(transaction, **body.model_dump())
        return Group.model_validate(rows.reload(transaction.session, row))


@router.get("", openapi_extra=also_for(Role.ENROLLER, Role.AUDITOR))
def list_groups(site: CurrentSite) -> Groups:
    with site.snapshot() as session:
        return Groups(items=[Group.model_validate(row) for row in door_store.list_groups(session)])


@router.patch("/{group_id}", responses=documented(404, 409, 412))
def change_group(
    site: CurrentSite,
    caller: CurrentCaller,
    group_id: UUID,
    body: GroupChange,
    if_match: IfMatch = None,
) -> Group:
    with site.transaction(caller) as transaction:
        if if_match is not None:
            current = rows.get(transaction.session, GroupRow, group_id)
            Group.model_validate(current).must_match(if_match)
        row = access.update_group(transaction, group_id, **body.changes())
        return Group.model_validate(rows.reload(transaction.session, row))


@router.delete("/{group_id}", status_code=204, responses=documented(404))
def delete_group(site: CurrentSite, caller: CurrentCaller, group_id: UUID) -> None:
    with site.transaction(caller) as transaction:
        access.delete_group(transaction, group_id)
