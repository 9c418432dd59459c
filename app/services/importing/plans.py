"""From a table's rows, or a folder's files, to one entry a person."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any, Literal
from zoneinfo import ZoneInfo

from dateutil import parser
from pydantic import ValidationError

from app.biometrics.region import Modality
from app.errors import InvalidRequest
from app.evaluation.protocol import is_photo
from app.services.enrolment import Hand
from app.services.importing import table
from app.services.importing.entries import Entry, Plan, Refusal, Source

KINDS: dict[str, tuple[Modality, Hand | None]] = {
    "palm": (Modality.PALM, None),
    "left": (Modality.PALM, Hand.LEFT),
    "right": (Modality.PALM, Hand.RIGHT),
    "periocular": (Modality.PERIOCULAR, None),
    "face": (Modality.PERIOCULAR, None),
    "eyes": (Modality.PERIOCULAR, None),
}
# What a spreadsheet makes of a long number, or of a whole one in a column of decimals.
MANGLED = re.compile(r"\d[.,]?\d*E\+\d+|\d+[.,]0+|\d{1,3}(,\d{3})+|#[A-Z/0]+[!?]?", re.IGNORECASE)
NOTHING = {"n/a", "#n/a", "na", "null", "none", "nan", "-", "\u2013", "\u2014"}
NO_CONSENT = {"no", "n", "false", "0", "refused", "declined", "withdrawn", "pending"}
NEVER = 9999  # the year in which HR systems end what has no end
NEEDS_MODALITY = "Say whether the photos are palms or faces: give the modality."


@dataclass(frozen=True)
class Choices:
    consent: str | None = None  # for people whose row gives none
    modality: Modality | None = None  # for photos whose column or folder does not say
    encoding: str = "utf-8"
    dates: Literal["dmy", "mdy"] | None = None
    time_zone: str | None = None


def from_table(data: bytes, choices: Choices) -> Plan:
    """Rows with the same id are one person, with the photos, badges and groups of all."""
    rows, ignored = table.read(data, choices.encoding)
    if not rows:
        raise table.BadTable("There is no row under the headings.")
    if not choices.modality and any("photo" in row.cells for row in rows):
        raise table.BadTable(NEEDS_MODALITY)
    if not (choices.consent or any("consent" in row.cells for row in rows)):
        raise InvalidRequest("consent_needed", "Say how they agreed, or add a `consent` column.")
    choices = replace(choices, dates=choices.dates or _order_of_dates(rows))
    people: dict[str, Entry] = {}
    plan = Plan(ignored_columns=ignored)
    for row in rows:
        try:
            entry = _entry(row, choices)
            entry = (
                _merged(people[entry.external_id], entry) if entry.external_id in people else entry
            )
            people[entry.external_id] = entry
        except ValueError as error:
            plan.refusals.append(
                _refusal(row.line, "".join(row.cells.get("external_id", [])), error)
            )
    return plan.model_copy(update={"entries": list(people.values())})


def from_folder(paths: Iterable[str], choices: Choices) -> Plan:
    """`paths` are `person/photo`, or `person/kind/photo`. The folder's name is id and name."""
    if not choices.consent:
        raise InvalidRequest("consent_needed", "Say how these people agreed: give the consent.")
    photos, plan = defaultdict(list), Plan()
    for path in filter(is_photo, map(PurePosixPath, sorted(paths))):
        person, *within = path.parts
        if not within:
            stray = ValueError(f"{path} is in no person's folder.")
            plan.refusals.append(_refusal(None, "", stray))
            continue
        kinds = [part.casefold() for part in within[:-1] if part.casefold() in KINDS]
        if not (kind := kinds[-1] if kinds else choices.modality):
            raise InvalidRequest("bad_folder", NEEDS_MODALITY)
        photos[person].append(_source(str(path), kind))
    for person, sources in photos.items():
        try:
            entry = Entry(external_id=person, name=person, consent=choices.consent, photos=sources)
            plan.entries.append(entry)
        except ValueError as error:
            plan.refusals.append(_refusal(None, person, error))
    if not photos:
        raise InvalidRequest("bad_folder", "No photos were found. Each person needs a folder.")
    return plan


def _entry(row: table.Row, choices: Choices) -> Entry:
    if row.spills:
        raise ValueError("The row has more cells than headings. Quote any that hold a comma.")

    def one(column: str) -> str:
        return "".join(row.cells.get(column, []))

    def many(column: str) -> list[str]:
        parts = (
            part.strip() for cell in row.cells.get(column, []) for part in re.split("[;|]", cell)
        )
        return [part for part in parts if part and part.casefold() not in NOTHING]

    for code in (one("external_id"), *many("badges")):
        if MANGLED.fullmatch(code):
            raise ValueError(f"A spreadsheet has turned an id into {code}. Format it as text.")
    if one("consent").casefold() in NO_CONSENT | NOTHING:
        raise ValueError(f"The consent is {one('consent')!r}.")
    fields: dict[str, Any] = {
        "line": row.line,
        "external_id": one("external_id"),
        "name": one("name") or f"{one('first_name')} {one('last_name')}",
        "consent": one("consent") or choices.consent or "",
        "badges": many("badges"),
        "groups": many("groups"),
        "visitor": "".join(many("visitor")) or False,
        "valid_from": _moment("".join(many("valid_from")), choices, days_later=0),
        "valid_until": _moment("".join(many("valid_until")), choices, days_later=1),
        "photos": [
            _source(
                path.replace("\\", "/"), choices.modality or "" if column == "photo" else column
            )
            for column in row.cells
            if column in (*KINDS, "photo")
            for path in many(column)
        ],
    }
    return Entry(**fields)


def _source(path: str, kind: str) -> Source:
    modality, hand = KINDS[kind]
    return Source(path=path, modality=modality, hand=hand)


def _merged(first: Entry, second: Entry) -> Entry:
    ours, theirs = first.model_dump(), second.model_dump(exclude={"line"})
    for name, value in theirs.items():
        if isinstance(value, list):
            ours[name] += [item for item in value if item not in ours[name]]
        elif value and value != ours[name]:
            raise ValueError(f"Line {first.line} has the same id, with another {name}.")
    return Entry(**ours)


def _order_of_dates(rows: list[table.Row]) -> Literal["dmy", "mdy"] | None:
    """Where the table shows it: by a day past the 12th, or by dots, which follow the day."""
    cells = (
        one
        for row in rows
        for name in ("valid_from", "valid_until")
        for one in row.cells.get(name, [])
    )
    starts = [found for cell in cells if (found := re.match(r"(\d\d?)([./-])(\d\d?)\2", cell))]
    day_first = any(int(one[1]) > 12 or one[2] == "." for one in starts)
    month_first = any(int(one[3]) > 12 for one in starts)
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _moment(text: str, choices: Choices, days_later: int) -> datetime | None:
    """A bare date is the start of that day, or of one `days_later`, in the site's time zone."""
    if not text:
        return None
    orders = [choices.dates == "dmy"] if choices.dates else [False, True]
    if re.match(r"\d{4}", text):
        orders = [False]
    try:  # read against two far-apart defaults, a date that lacks a part comes out as two
        readings = {
            parser.parse(text, default=default, dayfirst=day_first)
            for day_first in orders
            for default in (datetime(2001, 1, 1), datetime(2104, 3, 3))
        }
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r} is no date. Write it as 2030-12-31.") from error
    if len(readings) > 1:
        raise ValueError(f"{text!r} may be several dates. Write 2030-12-31, or give dmy or mdy.")
    (moment,) = readings
    if moment.year == NEVER and days_later:
        return None
    if not (moment.tzinfo or choices.time_zone):
        raise ValueError("Dates need the site's time_zone. Set that first.")
    moment += timedelta(0 if ":" in text else days_later)
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(choices.time_zone or ""))


def _refusal(line: int | None, external_id: str, error: ValueError) -> Refusal:
    detail = str(error)
    if isinstance(error, ValidationError):
        detail = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
    printable = external_id.encode(errors="replace").decode()
    return Refusal(line=line, external_id=printable, code="bad_row", detail=detail)
