"""Verifying the event log's chain of signatures, and deleting its oldest events safely."""

import json
from datetime import datetime

from app.services.audit.errors import BadHead
from app.services.audit.schemas import LogVerification
from app.services.event_types import EventType
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import chain, events
from app.store import site as site_store
from app.store.sessions import Session

PRUNED_AT_ONCE = 2000  # events; doors wait while they are deleted


def verify_log(site: Site, saved_head: str | None = None) -> LogVerification:
    """With a `saved_head` from earlier, it also notices that the newest events were deleted."""
    saved_seq, saved_mac = _parse_head(saved_head) if saved_head else (0, b"")
    with site.snapshot() as session:
        secrets, (seq, mac), count = site.secrets(session), _chain_start(session), 0

        def result(fault: str | None) -> LogVerification:
            return LogVerification(fault is None, count, f"{seq}:{mac.hex()}", fault)

        for event, stored_mac in chain.entries(session):
            if event.seq != seq + 1:
                return result(f"Event {seq + 1} is missing.")
            if event.signature(secrets, mac) != stored_mac:
                return result(f"Event {event.seq} was altered.")
            seq, mac, count = event.seq, stored_mac, count + 1
            if seq == saved_seq and mac != saved_mac:
                return result(f"Event {seq} is not the one whose head was saved.")
        if (last := max(saved_seq, site_store.get(session).head_seq)) > seq:
            return result(f"The end was cut off: events {seq + 1} to {last} are missing.")
        return result(None)


def log_head(session: Session) -> str:
    """The newest event's number and signature."""
    site = site_store.get(session)
    return f"{site.head_seq}:{site.head_mac.hex()}"


def prune_log(transaction: Transaction, before: datetime) -> int:
    """Delete some of the oldest events, and return how many. A new event says where they ended."""
    first, mac = _chain_start(transaction.session)
    last = first
    for event, stored_mac in chain.entries(transaction.session, PRUNED_AT_ONCE):
        is_intact = (
            event.seq == last + 1 and event.signature(transaction.secrets, mac) == stored_mac
        )
        if event.at >= before or not is_intact:  # a damaged event is evidence, so it stays
            break
        last, mac = event.seq, stored_mac
    if last > first:
        events.delete_through(transaction.session, last)
        transaction.record(EventType.EVENTS_PRUNED, through=last, mac=mac.hex())
    return last - first


def _chain_start(session: Session) -> tuple[int, bytes]:
    """The number and signature of the last pruned event, as a later signed event gives them."""
    try:
        (data,) = events.latest_data(session, [EventType.EVENTS_PRUNED], 1)
        pruned = json.loads(data)
        return int(pruned["through"]), bytes.fromhex(pruned["mac"])
    except ValueError, KeyError, TypeError:  # nothing was pruned, or that event is damaged
        return 0, b""


def _parse_head(head: str) -> tuple[int, bytes]:
    try:
        seq, mac = head.strip().split(":")
        return int(seq), bytes.fromhex(mac)
    except ValueError as error:
        raise BadHead from error
