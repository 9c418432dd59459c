"""Sending events to other systems, signed as the Standard Webhooks specification says."""

import base64
import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID, uuid4

import httpx
from standardwebhooks.webhooks import Webhook

from app.services.audit.errors import NotDelivered
from app.services.audit.service import list_events
from app.services.event_types import EventType
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import events, rows
from app.store import site as site_store
from app.store.rekeying import webhook_encryption_context
from app.store.tables import DoorRow, WebhookRow

TIMEOUT_S = 5


def create_webhook(
    transaction: Transaction, *, url: str, types: Sequence[EventType], door_id: UUID | None
) -> tuple[WebhookRow, str]:
    """Returns the row, and the secret with which its deliveries are signed."""
    if door_id:
        rows.get(transaction.session, DoorRow, door_id)
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    webhook = WebhookRow(id=uuid4(), url=url, types=sorted(set(types)), door_id=door_id)
    webhook.secret = transaction.secrets.vault.encrypt(
        secret.encode(), webhook_encryption_context(webhook)
    )
    rows.save(transaction.session, webhook)
    host = httpx.URL(url).host  # the rest of the address may hold a password
    transaction.record(
        EventType.WEBHOOK_CREATED, door=door_id, webhook=webhook.id, host=host, types=webhook.types
    )
    return webhook, secret


def delete_webhook(transaction: Transaction, webhook_id: UUID) -> None:
    rows.delete(transaction.session, rows.get(transaction.session, WebhookRow, webhook_id))
    transaction.note_revocation(WebhookRow, webhook_id)
    transaction.record(EventType.WEBHOOK_DELETED, webhook=webhook_id)


def deliver(site: Site, http: httpx.Client, webhook_id: UUID, seq: int) -> None:
    """The body is built only now. So the queue holds no name, and an erased one is not sent."""
    with site.snapshot() as session:
        webhook = rows.find(session, WebhookRow, webhook_id)
        found = list_events(session, seq=seq, limit=1)
        if not (webhook and found):
            return
        vault = site.secrets(session).vault
        secret = vault.decrypt(webhook.secret, webhook_encryption_context(webhook)).decode()
        url, message_id = webhook.url, f"{site_store.get(session).uid.hex}-{seq}"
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
        # Streamed, so that the answer's body is never read.
        with http.stream("POST", url, content=body, headers=headers) as response:
            is_delivered, result = response.is_success, f"HTTP {response.status_code}"
    except httpx.HTTPError as error:
        is_delivered, result = False, type(error).__name__
    with site.unlogged_transaction() as session:
        events.save_delivery_result(session, webhook_id, result)
    if not is_delivered:
        raise NotDelivered(result)
