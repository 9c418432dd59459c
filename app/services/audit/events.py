"""Reading the event log. Names are looked up as it is read, so an erased person has none."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.services.site import Site
from app.store.tables import DoorRow, EventRow, KeyRow, PersonRow
from app.text import spreadsheet_text

CSV_PAGE = 2000


class Entry(BaseModel):
    seq: int
    at: datetime
    type: str
    outcome: str | None = Field(description="Of an attempt: its reason, or the photo's fault.")
    door_id: UUID | None
    door_name: str | None
    person_id: UUID | None
    external_id: str | None
    person_name: str | None = Field(description="Null once the person has been erased.")
    key_id: UUID | None = Field(description="Null for the server itself, and its command line.")
    key_name: str | None
    data: dict[str, Any]


def page(
    session: Session,
    *,
    limit: int | None,
    before: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    **equal: object,
) -> list[Entry]:
    """Newest first. `equal` filters by the columns that it names, unless None."""
    conditions: list[ColumnElement[bool]] = [
        getattr(EventRow, name) == value for name, value in equal.items() if value is not None
    ]
    if before:
        conditions.append(EventRow.seq < before)
    # Events are in order of time, so a time is a place in the log, and an index finds that.
    if since:
        first = select(EventRow.seq).where(EventRow.at >= since).order_by(EventRow.at).limit(1)
        conditions.append(EventRow.seq >= (session.scalar(first.order_by(EventRow.seq)) or 2**62))
    if until:
        last = select(EventRow.seq).where(EventRow.at < until).order_by(EventRow.at.desc()).limit(1)
        conditions.append(EventRow.seq <= (session.scalar(last.order_by(EventRow.seq.desc())) or 0))
    found = (
        select(EventRow).where(*conditions).order_by(EventRow.seq.desc()).limit(limit).subquery()
    )
    names = DoorRow.name.label("door_name"), PersonRow.name.label("person_name")
    query = (
        select(found, *names, PersonRow.external_id, KeyRow.name.label("key_name"))
        .outerjoin(DoorRow, DoorRow.id == found.c.door_id)
        .outerjoin(PersonRow, PersonRow.id == found.c.person_id)
        .outerjoin(KeyRow, KeyRow.id == found.c.key_id)
        .order_by(found.c.seq.desc())
    )
    rows = session.execute(query).mappings()
    return [Entry.model_validate({**row, "data": _data(row["data"])}) for row in rows]


def as_csv(site: Site, before: int | None = None, **filters: Any) -> Iterator[str]:
    """Piece by piece. The byte-order mark is for spreadsheets."""
    yield "\ufeff" + ",".join(Entry.model_fields) + "\r\n"
    while True:
        with site.snapshot() as session:
            entries = page(session, limit=CSV_PAGE, before=before, **filters)
        if not entries:
            return
        piece, before = io.StringIO(), entries[-1].seq
        for entry in entries:
            cells = entry.model_dump(mode="json") | {"data": json.dumps(entry.data)}
            csv.writer(piece).writerow(spreadsheet_text(str(one or "")) for one in cells.values())
        yield piece.getvalue()


def _data(text: str) -> dict[str, Any]:
    """An event that was tampered with can still be looked at."""
    try:
        return dict(json.loads(text))
    except ValueError, TypeError:
        return {"unreadable": text}
