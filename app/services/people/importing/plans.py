"""Turning a table's rows or a folder's files into one import entry per person."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from app.biometrics.image import is_photo
from app.biometrics.region import Modality
from app.errors import InvalidRequest
from app.services.gallery.schemas import Hand
from app.services.people.errors import BadTable
from app.services.people.importing import dates, statuses, table
from app.services.people.importing.consent import checked_consent
from app.services.people.importing.dates import DateOrder
from app.services.people.schemas import ImportEntry, ImportPhoto, ImportPlan, ImportRefusal

KINDS: dict[str, tuple[Modality, Hand | None]] = {
    "palm": (Modality.PALM, None),
    "left": (Modality.PALM, Hand.LEFT),
    "right": (Modality.PALM, Hand.RIGHT),
    "periocular": (Modality.PERIOCULAR, None),
    "face": (Modality.PERIOCULAR, None),
    "eyes": (Modality.PERIOCULAR, None),
}
# Ids that a spreadsheet has reformatted: long numbers, or integers in a column of decimals.
MANGLED = re.compile(r"\d[.,]?\d*E\+\d+|\d+[.,]0+|\d{1,3}(,\d{3})+|#[A-Z/0]+[!?]?", re.IGNORECASE)
NOTHING = {"n/a", "#n/a", "na", "null", "none", "nan", "-", "\u2013", "\u2014"}
NEEDS_MODALITY = "It is not known whether the photos are palms or faces. Give the modality."


@dataclass(frozen=True)
class Choices:
    consent: str | None = None  # the default for rows that have no consent
    modality: Modality | None = None  # the default when the column or folder does not give it
    encoding: str = "utf-8"
    dates: DateOrder | None = None
    time_zone: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # what headings mean

    def __post_init__(self) -> None:
        if self.consent:
            try:
                checked_consent(self.consent)
            except ValueError as error:
                raise InvalidRequest("consent_needed", str(error)) from error


def from_table(data: bytes, choices: Choices) -> ImportPlan:
    """Rows with the same id are one person, with the photos, badges and groups of all rows.

    If one row is refused, the person is refused too, because that row may end their access.
    """
    rows, ignored = table.read(data, choices.encoding, choices.columns)
    if not rows:
        raise BadTable("There is no row under the headings.")
    if not choices.modality and any("photo" in row.cells for row in rows):
        raise BadTable(NEEDS_MODALITY)
    if not (choices.consent or any("consent" in row.cells for row in rows)):
        raise InvalidRequest("consent_needed", "Say how they agreed, or add a `consent` column.")
    date_cells = (row.cells.get(name, []) for row in rows for name in ("valid_from", "valid_until"))
    choices = replace(choices, dates=choices.dates or dates.order_of(chain(*date_cells)))
    people: dict[str, ImportEntry] = {}
    plan = ImportPlan(ignored_columns=ignored)
    for row in rows:
        try:
            entry = _parse_row(row, choices)
            if entry.external_id in people:
                entry = _merge_entries(people[entry.external_id], entry)
            people[entry.external_id] = entry
        except ValueError as error:
            external_id = "".join(row.cells.get("external_id", []))
            plan.refusals.append(_refusal(row.line, external_id, error))
    refused = {refusal.external_id for refusal in plan.refusals}
    plan.entries = [entry for entry in people.values() if entry.external_id not in refused]
    return plan


def from_folder(paths: Iterable[str], choices: Choices) -> ImportPlan:
    """`paths` are `person/photo`, or `person/kind/photo`. The folder name is the id and name."""
    if not choices.consent:
        raise InvalidRequest("consent_needed", "Say how these people agreed: give the consent.")
    photos, plan = defaultdict(list), ImportPlan()
    for path in filter(is_photo, map(PurePosixPath, sorted(paths))):
        person, *subpath = path.parts
        if not subpath:
            no_folder = ValueError(f"{path} is not in a person's folder. Move it into one.")
            plan.refusals.append(_refusal(None, "", no_folder))
            continue
        kinds = [part.casefold() for part in subpath[:-1] if part.casefold() in KINDS]
        if not (kind := kinds[-1] if kinds else choices.modality):
            raise InvalidRequest("bad_folder", NEEDS_MODALITY)
        photos[person].append(_import_photo(str(path), kind))
    for person, sources in photos.items():
        try:
            entry = ImportEntry(
                external_id=person, name=person, consent=choices.consent, photos=sources
            )
            plan.entries.append(entry)
        except ValueError as error:
            plan.refusals.append(_refusal(None, person, error))
    if not photos:
        raise InvalidRequest("bad_folder", "No photos were found. Each person needs a folder.")
    return plan


def _parse_row(row: table.Row, choices: Choices) -> ImportEntry:
    if row.spills:
        raise ValueError("The row has more cells than headings. Quote cells that contain a comma.")

    def text_in(column: str) -> str:
        return "".join(row.cells.get(column, []))

    def list_in(column: str) -> list[str]:
        parts = (
            part.strip() for cell in row.cells.get(column, []) for part in re.split("[;|]", cell)
        )
        return [part for part in parts if part and part.casefold() not in NOTHING]

    for code in (text_in("external_id"), *list_in("badges")):
        if MANGLED.fullmatch(code):
            raise ValueError(f"A spreadsheet has turned an id into {code}. Format it as text.")
    fields: dict[str, Any] = {
        "line": row.line,
        "external_id": text_in("external_id"),
        "name": text_in("name") or f"{text_in('first_name')} {text_in('last_name')}",
        "consent": text_in("consent") or choices.consent or "",
        "badges": list_in("badges"),
        "groups": list_in("groups"),
        "photos": [
            _import_photo(
                path.replace("\\", "/"), choices.modality or "" if column == "photo" else column
            )
            for column in row.cells
            if column in (*KINDS, "photo")
            for path in list_in(column)
        ],
    }
    if visitor := "".join(list_in("visitor")):
        fields["visitor"] = visitor
    return ImportEntry(**fields, **_parse_access_limits(row, choices))


def _parse_access_limits(row: table.Row, choices: Choices) -> dict[str, Any]:
    """Read the row's dates and status. If several columns give one, the strictest is used."""

    def filled(column: str) -> list[str]:
        return [cell for cell in row.cells.get(column, []) if cell.casefold() not in NOTHING]

    limits: dict[str, Any] = {}
    for cell in filled("valid_from"):
        limits["valid_from"] = dates.start_of(cell, choices.dates, choices.time_zone)
    if ends := [
        dates.end_of(cell, choices.dates, choices.time_zone) for cell in filled("valid_until")
    ]:
        limits["valid_until"] = min(filter(None, ends), default=None)
    if working := [
        statuses.is_working(name, cell) for name in statuses.COLUMNS for cell in filled(name)
    ]:
        limits["active"] = all(working)
    return limits


def _import_photo(path: str, kind: str) -> ImportPhoto:
    modality, hand = KINDS[kind]
    return ImportPhoto(path=path, modality=modality, hand=hand)


def _merge_entries(first: ImportEntry, second: ImportEntry) -> ImportEntry:
    """Merge two rows. Empty cells are ignored, lists are joined, and other cells must be equal."""
    fields = first.model_dump(exclude_unset=True)
    for name, value in second.model_dump(exclude={"line"}, exclude_unset=True).items():
        if isinstance(value, list):
            fields[name] += [item for item in value if item not in fields[name]]
        elif fields.setdefault(name, value) != value:
            raise ValueError(f"Line {first.line} has the same id, with another {name}.")
    return ImportEntry(**fields)


def _refusal(line: int | None, external_id: str, error: ValueError) -> ImportRefusal:
    detail = str(error)
    if isinstance(error, ValidationError):
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        detail = "; ".join(faults).replace("consent: Value error, ", "")
    printable = external_id.encode(errors="replace").decode()
    return ImportRefusal(line=line, external_id=printable, code="bad_row", detail=detail)
