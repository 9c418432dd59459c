"""`lintel events`, `webhooks` and `site`."""

from itertools import islice
from typing import Annotated
from uuid import UUID

import typer
from typer import Option

from app.cli.remote import AsJson, given, id_of, person, server, show, show_all

webhooks = typer.Typer(help="Send events to other systems.", no_args_is_help=True)

Moment = Annotated[str | None, Option(help="Like 2030-12-31T18:00+01:00.")]


def events(
    kind: Annotated[str | None, Option("--type", help="Such as access.denied.")] = None,
    door: str | None = None,
    external_id: Annotated[str | None, Option("--person")] = None,
    since: Moment = None,
    until: Moment = None,
    limit: Annotated[int, Option(min=1)] = 50,
    as_csv: Annotated[bool, Option("--csv", help="Print all matching events as CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """List events, newest first."""
    with server() as client:
        query = given(type=kind, since=since, until=until)
        query |= {"door_id": id_of(client, "door", door)} if door else {}
        query |= {"person_id": person(client, external_id)["id"]} if external_id else {}
        if as_csv:
            print(client.call("GET", "/v1/events.csv", params=query), end="")
        else:
            found = islice(client.pages("/v1/events", limit=min(limit, 1000), **query), limit)
            show_all(found, as_json, "seq", "at", "type", "outcome", "door_name", "person_name")


def site(
    time_zone: Annotated[str | None, Option(help="Such as Europe/Paris.")] = None,
    event_retention_days: int | None = None,
    visitor_retention_days: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Show or change the site's time zone and retention periods."""
    body = given(
        time_zone=time_zone,
        event_retention_days=event_retention_days,
        visitor_retention_days=visitor_retention_days,
    )
    with server() as client:
        show(
            client.call("PATCH", "/v1/site", json=body) if body else client.call("GET", "/v1/site"),
            as_json,
        )


@webhooks.command("list")
def list_webhooks(as_json: AsJson = False) -> None:
    """List the webhooks, with the result of the last delivery."""
    with server() as client:
        show_all(client.pages("/v1/webhooks"), as_json, "id", "url", "types", "last_result")


@webhooks.command("add")
def add_webhook(
    url: str,
    kind: Annotated[list[str] | None, Option("--type", help="Default: access.granted.")] = None,
    door: Annotated[str | None, Option(help="Only this door's events.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a webhook, and show its secret once."""
    with server() as client:
        body = given(url=url, types=kind, door_id=id_of(client, "door", door) if door else None)
        show(client.call("POST", "/v1/webhooks", json=body), as_json)


@webhooks.command("delete")
def delete_webhook(webhook_id: UUID) -> None:
    """Delete a webhook."""
    with server() as client:
        client.call("DELETE", f"/v1/webhooks/{webhook_id}")
