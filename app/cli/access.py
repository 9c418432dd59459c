"""`lintel doors`, `groups` and `keys`."""

from typing import Annotated, Any, Literal

import typer
from typer import Option

from app.cli.remote import AsJson, given, id_of, server, show, show_all

doors = typer.Typer(help="List, add, change and delete doors.", no_args_is_help=True)
groups = typer.Typer(help="Set which doors a group may open, and when.", no_args_is_help=True)
keys = typer.Typer(help="API keys, and the site's encryption key.", no_args_is_help=True)

Mode = Literal["identify", "badge_and_biometric", "both_modalities"]
Everyone = Annotated[bool | None, Option(help="Admit everybody, even people in no group.")]
Risk = Annotated[float | None, Option(help="False accepts per attempt.")]
HourlyRisk = Annotated[float | None, Option(help="The most risk that strangers get in an hour.")]
Liveness = Annotated[
    Literal["challenge", "off"] | None, Option(help="With `off`, a picture can open the door.")
]
Doors = Annotated[list[str] | None, Option("--door", help="Repeatable.")]
Hours = Annotated[
    list[str] | None, Option(help="Such as mon,tue=08:00-18:00, or always. Repeatable.")
]


@doors.command("list")
def list_doors(as_json: AsJson = False) -> None:
    """List the doors, with the time each was last seen."""
    with server() as client:
        settings = "name", "mode", "liveness", "everyone", "risk_per_attempt", "risk_per_hour"
        show_all(client.doors(), as_json, *settings, "tightened", "last_seen_at")


@doors.command("add")
def add_door(
    name: str,
    mode: Annotated[Mode, Option()],
    everyone: Everyone = None,
    risk: Risk = None,
    risk_per_hour: HourlyRisk = None,
    liveness: Liveness = None,
    mirrored: bool | None = None,
    cropped: bool | None = None,
    as_json: AsJson = False,
) -> None:
    """Add a door, and show its key once."""
    settings = given(everyone=everyone, risk=risk, mirrored=mirrored, cropped=cropped)
    settings |= given(risk_per_hour=risk_per_hour, liveness=liveness)
    with server() as client:
        show(client.create_door(name, mode, **settings), as_json)


@doors.command("set")
def change_door(
    door: str,
    mode: Mode | None = None,
    everyone: Everyone = None,
    risk: Risk = None,
    risk_per_hour: HourlyRisk = None,
    liveness: Liveness = None,
    mirrored: bool | None = None,
    as_json: AsJson = False,
) -> None:
    """Change a door."""
    body = given(mode=mode, everyone=everyone, risk=risk, mirrored=mirrored)
    body |= given(risk_per_hour=risk_per_hour, liveness=liveness)
    with server() as client:
        show(client.call("PATCH", f"/v1/doors/{id_of(client, 'door', door)}", json=body), as_json)


@doors.command()
def new_key(door: str) -> None:
    """Revoke a door's keys, and print a new one."""
    with server() as client:
        print(client.call("POST", f"/v1/doors/{id_of(client, 'door', door)}/key")["key"])


@doors.command()
def pair(door: str, as_json: AsJson = False) -> None:
    """Show a short code with which the door page pairs, once."""
    with server() as client:
        show(client.call("POST", f"/v1/doors/{id_of(client, 'door', door)}/pairing-code"), as_json)


@doors.command("delete")
def delete_door(door: str) -> None:
    """Delete a door, with its keys and webhooks."""
    _delete("door", door)


@groups.command("list")
def list_groups(as_json: AsJson = False) -> None:
    """List the groups."""
    with server() as client:
        show_all(client.pages("/v1/groups"), as_json, "name", "doors", "hours")


@groups.command("set")
def set_group(name: str, door: Doors = None, hours: Hours = None, as_json: AsJson = False) -> None:
    """Add a group, or change its doors or hours."""
    body: dict[str, Any] = {"name": name}
    if hours:
        body["hours"] = None if hours == ["always"] else list(map(_parse_hours, hours))
    with server() as client:
        if door:
            body["doors"] = [id_of(client, "door", door_name) for door_name in door if door_name]
        existing_ids = [
            group["id"] for group in client.pages("/v1/groups") if group["name"] == name
        ]
        method, path = (
            ("PATCH", f"/v1/groups/{existing_ids[0]}") if existing_ids else ("POST", "/v1/groups")
        )
        show(client.call(method, path, json=body), as_json)


@groups.command("delete")
def delete_group(group: str) -> None:
    """Delete a group. Its members are not deleted."""
    _delete("group", group)


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the API keys."""
    with server() as client:
        columns = "id", "name", "role", "expires_at", "revoked_at"
        show_all(client.pages("/v1/keys"), as_json, *columns)


@keys.command("add")
def add_key(
    name: str,
    role: Annotated[Literal["admin", "enroller", "auditor"], Option()],
    expires_at: Annotated[str | None, Option(help="Like 2030-12-31T18:00+01:00.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make an API key, and show it once."""
    body = given(name=name, role=role, expires_at=expires_at)
    with server() as client:
        show(client.call("POST", "/v1/keys", json=body), as_json)


@keys.command()
def renew(
    key: str, overlap_s: Annotated[int, Option(help="Seconds that the old key still works.")] = 0
) -> None:
    """Replace the API key with this name or id, and print the new one."""
    with server() as client:
        path = f"/v1/keys/{id_of(client, 'key', key)}/rotate"
        print(client.call("POST", path, json={"overlap_s": overlap_s})["key"])


@keys.command()
def revoke(key: str) -> None:
    """Revoke the API key with this name or id."""
    _delete("key", key)


def _delete(kind: str, name_or_id: str) -> None:
    with server() as client:
        client.call("DELETE", f"/v1/{kind}s/{id_of(client, kind, name_or_id)}")


def _parse_hours(text: str) -> dict[str, Any]:
    days, _, times = text.partition("=")
    start, _, end = times.partition("-")
    return {"days": days.lower().split(","), "start": start, "end": end}
