"""Helpers for commands that call a server: the connection, and output as tables or JSON."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from app.errors import LintelError, NotFound, SetupError

if TYPE_CHECKING:
    from lintel_client import Lintel
    from lintel_client.answers import Person

AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]


@contextmanager
def server() -> Iterator[Lintel]:
    """The key comes from the environment, since a command line is visible to other users."""
    import lintel_client

    if not (key := os.environ.get("LINTEL_KEY") or os.environ.get("LINTEL_ADMIN_KEY")):
        raise SetupError("Set LINTEL_KEY to your key, and LINTEL_URL if the server is elsewhere.")
    url = os.environ.get("LINTEL_URL") or "http://127.0.0.1:8000"
    try:
        with lintel_client.Lintel(url, key, timeout_s=60) as client:
            yield client
    except lintel_client.LintelError as error:
        raise LintelError(error.code, f"{error.detail} ({error.code})") from error


def person(client: Lintel, external_id: str) -> Person:
    if found := client.find_person(external_id):
        return found
    raise NotFound("person_not_found", f"Nobody has the id {external_id!r}.")


def id_of(client: Lintel, kind: str, wanted: str) -> str:
    """Return the id of the door, group or key that has this name or id."""
    items = (item for item in client.pages(f"/v1/{kind}s") if not item.get("revoked_at"))
    found = [item["id"] for item in items if wanted in (item["id"], item["name"])]
    if len(found) != 1:
        reason = (
            "Several have that name; give the id" if found else "There is none by that name or id"
        )
        raise NotFound(f"{kind}_not_found", f"{kind} {wanted!r}: {reason}.")
    return str(found[0])


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def show(item: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(item))
    else:
        width = max(map(len, item)) + 2
        print(*(f"{name:<{width}}{_format_cell(value)}" for name, value in item.items()), sep="\n")


def show_all(items: Iterable[Mapping[str, Any]], as_json: bool, *columns: str) -> None:
    if as_json:
        print(json.dumps(list(items)))
        return
    from rich.cells import cell_len

    rows = [list(columns), *([_format_cell(item[name]) for name in columns] for item in items)]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        print("".join(cells).rstrip())


def _format_cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3g}"
        case list():
            return ", ".join(map(_format_cell, value)) or "-"
        case {"name": name} | {"modality": name}:
            return str(name)
        case dict():
            return " ".join(_format_cell(item) for item in value.values() if item is not None)
    return str(value)
