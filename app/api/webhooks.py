"""Webhooks."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, Field, HttpUrl

from app.api.fields import FromRow, Strict
from app.api.guard import CurrentCaller, CurrentSite, guarded_router
from app.api.problems import documented
from app.services.audit import webhooks
from app.services.event_types import EventType
from app.store import events as event_store

router = guarded_router("events", "/v1/webhooks")


class NewWebhook(Strict):
    url: HttpUrl = Field(examples=["https://relay.example/open"])
    types: list[EventType] = Field(
        default=[EventType.ACCESS_GRANTED], min_length=1, max_length=len(EventType)
    )
    door_id: UUID | None = Field(default=None, description="Only this door's events.")


class Webhook(FromRow):
    id: UUID
    url: str
    types: list[EventType]
    door_id: UUID | None
    last_result: str | None
    last_tried_at: datetime | None


class WebhookWithSecret(Webhook):
    secret: str = Field(description="For checking signatures. Shown only once, in this response.")


class Webhooks(BaseModel):
    items: list[Webhook]


@router.post("", status_code=201, responses=documented(404))
def create_webhook(site: CurrentSite, caller: CurrentCaller, body: NewWebhook) -> WebhookWithSecret:
    with site.transaction(caller) as transaction:
        row, secret = webhooks.create_webhook(
            transaction, url=str(body.url), types=body.types, door_id=body.door_id
        )
        return WebhookWithSecret(**Webhook.model_validate(row).model_dump(), secret=secret)


@router.get("")
def list_webhooks(site: CurrentSite) -> Webhooks:
    with site.snapshot() as session:
        return Webhooks(
            items=[Webhook.model_validate(row) for row in event_store.list_webhooks(session)]
        )


@router.delete("/{webhook_id}", status_code=204, responses=documented(404))
def delete_webhook(site: CurrentSite, caller: CurrentCaller, webhook_id: UUID) -> None:
    with site.transaction(caller) as transaction:
        webhooks.delete_webhook(transaction, webhook_id)
