"""Telling other systems of events, signed as Standard Webhooks describes."""

import base64
import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID, uuid4

import httpx
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session
from standardwebhooks.webhooks import Webhook

from app.services import events, rows
from app.services.action import Action, Event
from app.services.site import Site
from app.store.rekeying import webhook_place
from app.store.tables import DoorRow, SiteRow, WebhookRow

TIMEOUT_S = 5


class NotDelivered(Exception):
    """The queue tries again."""


def create(
    action: Action, *, url: str, types: Sequence[Event], door_id: UUID | None
) -> tuple[WebhookRow, str]:
    if door_id:
        rows.get(action.session, DoorRow, door_id)
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    row = WebhookRow(id=uuid4(), url=url, types=sorted(set(types)), door_id=door_id)
    row.secret = action.turn.secrets.vault.seal(secret.encode(), webhook_place(row))
    rows.save(action.session, row)
    host = httpx.URL(url).host  # the rest of an address may hold a password
    action.record(Event.WEBHOOK_CREATED, door=door_id, webhook=row.id, host=host, types=row.types)
    return row, secret


def delete(action: Action, webhook_id: UUID) -> None:
    action.session.delete(rows.get(action.session, WebhookRow, webhook_id))
    action.revoke(WebhookRow, webhook_id)
    action.record(Event.WEBHOOK_DELETED, webhook=webhook_id)


def listed(session: Session) -> list[WebhookRow]:
    return list(session.scalars(select(WebhookRow).order_by(WebhookRow.created_at)))


def deliver(site: Site, http: httpx.Client, webhook_id: UUID, seq: int) -> None:
    """The body is made now, so the queue holds no name, and none is sent after an erasure."""
    with site.snapshot() as session:
        webhook, found = session.get(WebhookRow, webhook_id), events.page(session, seq=seq, limit=1)
        if not (webhook and found):
            return
        secret = site.secrets(session).vault.open(webhook.secret, webhook_place(webhook)).decode()
        url, message_id = webhook.url, f"{session.get_one(SiteRow, 1).uid.hex}-{seq}"
    event = found[0].model_dump(mode="json")
    body = json.dumps({"type": event.pop("type"), "timestamp": event.pop("at"), "data": event})
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        with http.stream("POST", url, content=body, headers=headers) as response:  # body unread
            delivered, result = response.is_success, f"HTTP {response.status_code}"
    except httpx.HTTPError as error:
        delivered, result = False, type(error).__name__
    with site.transaction() as session:
        noted = update(WebhookRow).filter_by(id=webhook_id)
        session.execute(noted.values(last_result=result, last_tried_at=func.now()))
    if not delivered:
        raise NotDelivered(result)
