"""The event log."""

from typing import Annotated
from uuid import UUID

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.api.fields import Strict
from app.api.guard import CurrentSite, also_for, guarded_router
from app.services.audit import service as audit
from app.services.audit.integrity import verify_log
from app.services.audit.schemas import LoggedEvent, LogVerification
from app.services.callers import Role
from app.services.event_types import EventType
from app.text import Moment, Text

router = guarded_router("events")
AUDITORS = also_for(Role.AUDITOR)


class EventFilter(Strict):
    type: EventType | None = None
    outcome: Text | None = None
    door_id: UUID | None = None
    person_id: UUID | None = None
    since: Moment | None = None
    until: Moment | None = None


class EventQuery(EventFilter):
    cursor: int | None = Field(
        default=None, ge=1, le=2**53, description="The previous page's `next_cursor`."
    )
    limit: int = Field(default=50, ge=1, le=1000)


class Events(BaseModel):
    items: list[LoggedEvent] = Field(description="Newest first.")
    next_cursor: str | None


@router.get("/events", openapi_extra=AUDITORS)
def list_events(site: CurrentSite, query: Annotated[EventQuery, Query()]) -> Events:
    filters = query.model_dump(exclude={"cursor", "limit"})
    with site.snapshot() as session:
        events = audit.list_events(session, before=query.cursor, limit=query.limit + 1, **filters)
    cursor = str(events[-2].seq) if len(events) > query.limit else None
    return Events(items=events[: query.limit], next_cursor=cursor)


@router.get(
    "/events.csv",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
    openapi_extra=AUDITORS,
)
def export_events(site: CurrentSite, query: Annotated[EventFilter, Query()]) -> StreamingResponse:
    headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
    return StreamingResponse(audit.export_csv(site, **query.model_dump()), 200, headers, "text/csv")


@router.get("/audit", openapi_extra=AUDITORS)
def verify_audit(
    site: CurrentSite,
    head: Annotated[Text | None, Query(description="The `head` of an earlier response.")] = None,
) -> LogVerification:
    """Verify the hash chain of the whole event log."""
    return verify_log(site, head)
