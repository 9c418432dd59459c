"""Reading a CSV file as HR systems and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import webencodings

from app.services.people.errors import BadTable, UnmappedColumns
from app.services.people.importing.columns import (
    HEADINGS,
    IGNORE,
    REPEATABLE,
    may_limit_access,
    meaning_of,
)

HEADER_WITHIN = 30  # lines, so that a title may stand above it
DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, list[str]]  # by column, without the empty ones
    spills: bool  # it has more cells than there are headings


def read(data: bytes, encoding: str, mapping: Mapping[str, str]) -> tuple[list[Row], list[str]]:
    """The rows, and the headings that mean nothing here. A byte-order mark overrules `encoding`.

    `mapping` gives the meanings of headings, where they are unknown or would be misread.
    """
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BadTable("That is a workbook. Save its sheet as CSV UTF-8.")
    try:
        text, _ = webencodings.decode(data, encoding, errors="strict")
    except LookupError as error:
        raise BadTable(f"{encoding!r} is no known encoding.") from error
    except UnicodeError as error:
        raise BadTable(
            f"The file is not in {encoding}. Save it as CSV UTF-8, or name its encoding: Excel's "
            "plain CSV is windows-1252 in the West."
        ) from error
    if unknown := set(mapping.values()) - {*HEADINGS, IGNORE}:
        raise BadTable(
            f"A column cannot be {min(unknown)!r}. Use {', '.join(HEADINGS)} or {IGNORE}."
        )
    mapping = {_cell(heading).casefold(): meaning for heading, meaning in mapping.items()}
    delimiter, header_line, headings = _header(text, mapping)
    width = max(number for number, heading in enumerate(headings, 1) if heading)
    names = [heading or f"column {number}" for number, heading in enumerate(headings[:width], 1)]
    meanings = _meanings(names, mapping)
    rows, unread = [], defaultdict[str, set[str]](set)
    try:
        for line, cells in _lines(text, delimiter, strict=True):
            if line > header_line and any(cells) and cells != headings:
                row = Row(line, {}, spills=any(cells[width:]))
                for name, meaning, cell in zip(names, meanings, cells, strict=False):
                    if cell and not meaning:
                        unread[name].add(cell)
                    elif cell and meaning and meaning != IGNORE:
                        row.cells.setdefault(meaning, []).append(cell)
                rows.append(row)
    except csv.Error as error:
        after = rows[-1].line if rows else header_line
        raise BadTable(f"A quotation mark is out of place after line {after}: {error}.") from error
    if doubtful := [name for name in names if may_limit_access(name, unread.get(name, ()))]:
        raise UnmappedColumns(doubtful)
    columns = zip(headings, names, meanings, strict=False)
    return rows, [
        name
        for heading, name, meaning in columns
        if meaning in (None, IGNORE) and (heading or name in unread)
    ]


def _meanings(names: list[str], mapping: Mapping[str, str]) -> list[str | None]:
    if missing := mapping.keys() - {name.casefold() for name in names}:
        raise BadTable(f"No column is headed {min(missing)!r}.")
    meanings = [meaning_of(name, mapping) for name in names]
    for meaning in HEADINGS.keys() - REPEATABLE:
        twins = [name for name, other in zip(names, meanings, strict=True) if other == meaning]
        if len(twins) > 1:
            raise BadTable(
                f"Both {twins[0]!r} and {twins[1]!r} could be the {meaning}. Rename one."
            )
    return meanings


def _header(text: str, mapping: Mapping[str, str]) -> tuple[str, int, list[str]]:
    for delimiter in DELIMITERS:
        for line, cells in islice(_lines(text[:100_000], delimiter), HEADER_WITHIN):
            meanings = {meaning_of(cell, mapping) for cell in cells}
            if "external_id" in meanings and meanings & {"name", "last_name"}:
                return delimiter, line, cells
    raise BadTable("No row has the headings `external_id` and `name`. Add them above the people.")


def _lines(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    file = io.StringIO(text.rstrip("\x1a"), newline="")
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ((reader.line_num, list(map(_cell, cells))) for cells in reader)


def _cell(text: str) -> str:
    """Without what is invisible, or only there to keep a spreadsheet from dropping zeros."""
    text = " ".join(text.strip().strip("\ufeff\u200b\u200e\u200f").split())
    return unicodedata.normalize("NFC", re.sub(r'^="(.*)"$|^\'(\d+)$', r"\1\2", text))
