"""`lintel people`."""

from typing import Annotated

import typer
from typer import Option

from app.cli.remote import AsJson, given, id_of, person, server, show, show_all

people = typer.Typer(help="List, change, export and erase people.", no_args_is_help=True)

Sure = Annotated[bool, Option("--yes", prompt="This cannot be undone. Go on?", help="Do not ask.")]
Moment = Annotated[str | None, Option(help="Like 2030-12-31T18:00+01:00; empty clears it.")]


@people.command("list")
def list_people(search: Annotated[str, typer.Argument()] = "", as_json: AsJson = False) -> None:
    """List everybody, or those whose name or id contains SEARCH."""
    with server() as client:
        columns = "external_id", "name", "active", "badges", "groups", "samples"
        show_all(client.people(search), as_json, *columns)


@people.command("show")
def show_person(external_id: str, as_json: AsJson = False) -> None:
    """Show one person."""
    with server() as client:
        show(person(client, external_id), as_json)


@people.command("set")
def change(
    external_id: str,
    name: str | None = None,
    active: Annotated[bool | None, Option("--active/--suspended")] = None,
    visitor: bool | None = None,
    excused: Annotated[bool | None, Option(help="Ask for their badge, not for movements.")] = None,
    badge: Annotated[list[str] | None, Option(help="The full list; empty for none.")] = None,
    group: Annotated[list[str] | None, Option(help="The full list; empty for none.")] = None,
    valid_from: Moment = None,
    valid_until: Moment = None,
    as_json: AsJson = False,
) -> None:
    """Change or suspend a person. A badge or group that is not given again is revoked."""
    with server() as client:
        changes = given(
            name=name,
            active=active,
            visitor=visitor,
            liveness_excused=excused,
            badges=list(filter(None, badge)) if badge else None,
            groups=[id_of(client, "group", group_name) for group_name in group if group_name]
            if group
            else None,
        )
        dates = given(valid_from=valid_from, valid_until=valid_until)
        changes |= {field: value or None for field, value in dates.items()}
        show(client.change_person(person(client, external_id)["id"], **changes), as_json)


@people.command()
def export(external_id: str) -> None:
    """Print everything that is held about a person, as JSON."""
    with server() as client:
        show(client.call("GET", f"/v1/people/{person(client, external_id)['id']}/export"), True)


@people.command()
def withdraw_consent(external_id: str, sure: Sure = False) -> None:
    """Erase a person's samples, and allow no new ones."""
    if not sure:
        raise typer.Abort
    with server() as client:
        client.call("DELETE", f"/v1/people/{person(client, external_id)['id']}/consent")


@people.command()
def erase(external_id: str, sure: Sure = False) -> None:
    """Erase a person, and all data that names or shows them."""
    if not sure:
        raise typer.Abort
    with server() as client:
        client.erase_person(person(client, external_id)["id"])
