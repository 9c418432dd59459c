"""Checking that the event log is whole, and cutting off its old end on the record."""

import json
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.errors import InvalidRequest
from app.services.action import Action, Event
from app.services.site import Site
from app.store import chain
from app.store.tables import EventRow, SiteRow

PRUNED_AT_ONCE = 2000  # events; doors wait meanwhile


@dataclass(frozen=True)
class Verdict:
    intact: bool
    events: int  # that were found in order
    head: str  # save it elsewhere, to notice later if the end has been cut off
    fault: str | None = None


def verify(site: Site, saved_head: str | None = None) -> Verdict:
    saved_seq, saved_mac = _parsed(saved_head) if saved_head else (0, b"")
    with site.snapshot() as session:
        secrets, (seq, mac), count = site.secrets(session), _start(session), 0

        def verdict(fault: str | None) -> Verdict:
            return Verdict(fault is None, count, f"{seq}:{mac.hex()}", fault)

        for entry, stored in chain.entries(session):
            if entry.seq != seq + 1:
                return verdict(f"Event {seq + 1} is missing.")
            if entry.signed(secrets, mac) != stored:
                return verdict(f"Event {entry.seq} was altered.")
            seq, mac, count = entry.seq, stored, count + 1
            if seq == saved_seq and mac != saved_mac:
                return verdict(f"Event {seq} is not the one whose head was saved.")
        if (last := max(saved_seq, session.get_one(SiteRow, 1).head_seq)) > seq:
            return verdict(f"The end was cut off: events {seq + 1} to {last} are missing.")
        return verdict(None)


def head(session: Session) -> str:
    site = session.get_one(SiteRow, 1)
    return f"{site.head_seq}:{site.head_mac.hex()}"


def prune(action: Action, before: datetime) -> int:
    """Delete the oldest events. A signed event says where the chain now starts."""
    session, turn = action.session, action.turn
    first, mac = _start(session)
    last = first
    # Never past a damaged event, or retention would wipe out the evidence.
    for entry, stored in chain.entries(session, PRUNED_AT_ONCE):
        if entry.at >= before or entry.seq != last + 1 or entry.signed(turn.secrets, mac) != stored:
            break
        last, mac = entry.seq, stored
    if last > first:
        session.execute(delete(EventRow).where(EventRow.seq <= last))
        action.record(Event.EVENTS_PRUNED, through=last, mac=mac.hex())
    return last - first


def _start(session: Session) -> tuple[int, bytes]:
    """What precedes the oldest event. The event that says so is checked in its turn."""
    latest = select(func.max(EventRow.seq)).where(EventRow.type == Event.EVENTS_PRUNED)
    data = session.scalar(select(EventRow.data).where(EventRow.seq == latest.scalar_subquery()))
    try:
        pruned = json.loads(data or "")
        return int(pruned["through"]), bytes.fromhex(pruned["mac"])
    except ValueError, KeyError, TypeError:
        return 0, b""


def _parsed(saved_head: str) -> tuple[int, bytes]:
    try:
        seq, mac = saved_head.strip().split(":")
        return int(seq), bytes.fromhex(mac)
    except ValueError as error:
        raise InvalidRequest("invalid_request", "head: give it as it was shown.") from error
