"""Reading the event log. Names are looked up on reading, so an erased person's events have none."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from app.services.audit.schemas import LoggedEvent
from app.services.site import Site
from app.store import events
from app.store.sessions import Session
from app.text import spreadsheet_text

CSV_PAGE = 2000  # events


def list_events(session: Session, *, limit: int | None, **filters: Any) -> list[LoggedEvent]:
    """Newest first. The `filters` are those of `store.events.page`."""
    found = events.page(session, limit=limit, **filters)
    return [LoggedEvent.model_validate({**row, "data": _parse_data(row["data"])}) for row in found]


def export_csv(site: Site, **filters: Any) -> Iterator[str]:
    """The file, in pieces. It starts with a byte-order mark, which spreadsheets need for UTF-8."""
    yield "\ufeff" + ",".join(LoggedEvent.model_fields) + "\r\n"
    before = None
    while True:
        with site.snapshot() as session:
            page = list_events(session, limit=CSV_PAGE, before=before, **filters)
        if not page:
            return
        piece, before = io.StringIO(), page[-1].seq
        for event in page:
            cells = event.model_dump(mode="json") | {"data": json.dumps(event.data)}
            csv.writer(piece).writerow(spreadsheet_text(str(cell or "")) for cell in cells.values())
        yield piece.getvalue()


def _parse_data(text: str) -> dict[str, Any]:
    """An event that was tampered with must still be shown."""
    try:
        return dict(json.loads(text))
    except ValueError, TypeError:
        return {"unreadable": text}
