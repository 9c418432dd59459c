"""`lintel enrol`, `identify` and `verify`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from app.cli.remote import AsJson, id_of, server, show, show_all

Palms = Annotated[
    list[Path] | None, Option("--palm", exists=True, dir_okay=False, help="A photo; repeatable.")
]
Faces = Annotated[
    list[Path] | None,
    Option("--periocular", "--face", exists=True, dir_okay=False, help="A photo; repeatable."),
]
Cropped = Annotated[bool, Option("--cropped", help="The photos are ready-cut regions.")]


def enrol(
    external_id: str,
    palm: Palms = None,
    periocular: Faces = None,
    name: Annotated[str | None, Option(help="For a new person.")] = None,
    consent: Annotated[str | None, Option(help="For a new person: how they gave consent.")] = None,
    badge: Annotated[list[str] | None, Option(help="For a new person; repeatable.")] = None,
    group: Annotated[list[str] | None, Option(help="For a new person; repeatable.")] = None,
    hand: Literal["left", "right"] | None = None,
    cropped: Cropped = False,
    override: Annotated[
        bool, Option("--override", help="Accept a duplicate, for example a twin.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add photos to a person. A new person is created first."""
    with server() as client:
        if not (person := client.find_person(external_id)):
            if not (name and consent):
                raise typer.BadParameter("A new person needs --name and --consent.")
            groups = [id_of(client, "group", group_name) for group_name in group or []]
            person = client.create_person(
                external_id, name, consent, badges=badge or [], groups=groups
            )
        elif name not in (None, person["name"]):
            raise typer.BadParameter(f"{external_id} belongs to {person['name']}.")
        if palm or periocular:
            photos: dict[str, Any] = {"palm": palm or [], "periocular": periocular or []}
            person["samples"] += client.enrol(
                person["id"], **photos, cropped=cropped, hand=hand, override=override
            )
    show(person, as_json)


def identify(
    palm: Palms = None,
    periocular: Faces = None,
    cropped: Cropped = False,
    top_k: int = 5,
    as_json: AsJson = False,
) -> None:
    """Identify a person. It exits with 3 if there is no match, or if a door denies access."""
    with server() as client:
        answer = client.identify(
            palm=palm or [], periocular=periocular or [], cropped=cropped, top_k=top_k
        )
    _print_and_exit(answer, as_json)


def verify(
    palm: Palms = None,
    periocular: Faces = None,
    external_id: Annotated[str | None, Option("--id")] = None,
    badge: str | None = None,
    cropped: Cropped = False,
    as_json: AsJson = False,
) -> None:
    """Verify the person given by --id or --badge. Exit codes are the same as for identify."""
    photos: dict[str, Any] = {"palm": palm or [], "periocular": periocular or []}
    with server() as client:
        answer = client.verify(**photos, cropped=cropped, external_id=external_id, badge=badge)
    _print_and_exit(answer, as_json)


def _print_and_exit(answer: Mapping[str, Any], as_json: bool) -> None:
    candidates = [
        {**candidate, **candidate["person"]} for candidate in answer.get("candidates", [])
    ]
    show(answer if as_json else {k: v for k, v in answer.items() if k != "candidates"}, as_json)
    if candidates and not as_json:
        print()
        show_all(candidates, False, "external_id", "name", "similarity", "risk", "extrapolated")
    passed = answer["decision"] == "match" and answer.get("access") != "denied"
    raise typer.Exit(0 if passed else 3)
