"""Queries about events, their hourly tallies, and the webhooks that are told of them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Engine, delete, func, select, update
from sqlalchemy.orm import Session

from app.store.direct import query_once
from app.store.tables import DoorRow, EventRow, KeyRow, PersonRow, TallyRow, WebhookRow

AFTER_ALL_EVENTS = 2**62

_SINCE_LIVENESS_PASSED = """
    WITH recent AS (SELECT seq, type, data FROM events WHERE person_id = %s AND at > %s)
    SELECT count(*) FROM recent WHERE type = %s AND seq > (
        SELECT coalesce(max(seq), 0) FROM recent
        WHERE type = 'access.granted' AND data::json ->> 'liveness' = 'passed')"""


def page(
    session: Session,
    *,
    limit: int | None,
    before: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    **equal: object,
) -> Sequence[Mapping[Any, Any]]:
    """Events with the names of their door, person and key, newest first.

    `before` is a `seq`. `equal` gives values that columns must have; None means any.
    """
    conditions: list[ColumnElement[bool]] = [
        getattr(EventRow, name) == value for name, value in equal.items() if value is not None
    ]
    if before:
        conditions.append(EventRow.seq < before)
    # `seq` grows with time. So each time is turned into a `seq`, which every index includes.
    if since:
        first = select(EventRow.seq).where(EventRow.at >= since).order_by(EventRow.at, EventRow.seq)
        conditions.append(EventRow.seq >= (session.scalar(first.limit(1)) or AFTER_ALL_EVENTS))
    if until:
        newest_first = EventRow.at.desc(), EventRow.seq.desc()
        last = select(EventRow.seq).where(EventRow.at < until).order_by(*newest_first)
        conditions.append(EventRow.seq <= (session.scalar(last.limit(1)) or 0))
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
    return session.execute(query).mappings().all()


def latest_data(session: Session, types: Iterable[str], count: int) -> list[str]:
    """The JSON of the last `count` events of these types, oldest first."""
    latest: list[tuple[int, str]] = []
    for event_type in types:  # one query for each, so that each can use the index
        query = select(EventRow.seq, EventRow.data).filter_by(type=event_type)
        found = session.execute(query.order_by(EventRow.seq.desc()).limit(count))
        latest += [(seq, data) for seq, data in found]
    return [data for _, data in sorted(latest)[-count:]]


def count_since_liveness_passed(
    engine: Engine, person_id: UUID, event_type: str, since: datetime
) -> int:
    """The person's events of this type, since then and since they last got in with movements."""
    return int(query_once(engine, _SINCE_LIVENESS_PASSED, person_id, since, str(event_type))[0][0])


def delete_through(session: Session, seq: int) -> None:
    session.execute(delete(EventRow).where(EventRow.seq <= seq))


def current_hour(session: Session) -> datetime:
    hour: datetime = session.execute(
        select(func.date_trunc("hour", func.now(), "UTC"))
    ).scalar_one()
    return hour


def tallies_between(session: Session, first: datetime, last: datetime) -> list[TallyRow]:
    return list(session.scalars(select(TallyRow).where(TallyRow.hour.between(first, last))))


def delete_tallies(session: Session, before: datetime) -> None:
    session.execute(delete(TallyRow).where(TallyRow.hour < before))


def list_webhooks(session: Session) -> list[WebhookRow]:
    return list(session.scalars(select(WebhookRow).order_by(WebhookRow.created_at)))


def save_delivery_result(session: Session, webhook_id: UUID, result: str) -> None:
    webhook = update(WebhookRow).filter_by(id=webhook_id)
    session.execute(webhook.values(last_result=result, last_tried_at=func.now()))
