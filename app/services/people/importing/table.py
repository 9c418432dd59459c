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

HEADER_WITHIN = 30  # the header must be in this many first lines; a title may be above it
DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, list[str]]  # by column, without the empty ones
    spills: bool  # it has more cells than there are headings


def read(data: bytes, encoding: str, mapping: Mapping[str, str]) -> tuple[list[Row], list[str]]:
    """Return the rows and the ignored headings. A byte-order mark overrides `encoding`.

    `mapping` gives the meanings of headings that are unknown or would be misread.
    """
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BadTable("That is a workbook. Save its sheet as CSV UTF-8.")
    try:
        text, _ = webencodings.decode(data, encoding, errors="strict")
    except LookupError as error:
        raise BadTable(f"{encoding!r} is not a known encoding.") from error
    except UnicodeError as error:
        raise BadTable(
            f"The file is not in {encoding}. Save it as CSV UTF-8, or name its encoding: Excel's "
            "plain CSV is windows-1252 in Western countries."
        ) from error
    if unknown := set(mapping.values()) - {*HEADINGS, IGNORE}:
        raise BadTable(
            f"A column cannot be {min(unknown)!r}. Use {', '.join(HEADINGS)} or {IGNORE}."
        )
    mapping = {_clean_cell(heading).casefold(): meaning for heading, meaning in mapping.items()}
    delimiter, header_line, headings = _find_header(text, mapping)
    width = max(number for number, heading in enumerate(headings, 1) if heading)
    names = [heading or f"column {number}" for number, heading in enumerate(headings[:width], 1)]
    meanings = _column_meanings(names, mapping)
    rows, unmapped_cells = [], defaultdict[str, set[str]](set)
    try:
        for line, cells in _read_lines(text, delimiter, strict=True):
            if line > header_line and any(cells) and cells != headings:
                row = Row(line, {}, spills=any(cells[width:]))
                for name, meaning, cell in zip(names, meanings, cells, strict=False):
                    if cell and not meaning:
                        unmapped_cells[name].add(cell)
                    elif cell and meaning and meaning != IGNORE:
                        row.cells.setdefault(meaning, []).append(cell)
                rows.append(row)
    except csv.Error as error:
        after = rows[-1].line if rows else header_line
        raise BadTable(f"A quotation mark is out of place after line {after}: {error}.") from error
    if unmapped := [name for name in names if may_limit_access(name, unmapped_cells.get(name, ()))]:
        raise UnmappedColumns(unmapped)
    columns = zip(headings, names, meanings, strict=False)
    return rows, [
        name
        for heading, name, meaning in columns
        if meaning in (None, IGNORE) and (heading or name in unmapped_cells)
    ]


def _column_meanings(names: list[str], mapping: Mapping[str, str]) -> list[str | None]:
    if missing := mapping.keys() - {name.casefold() for name in names}:
        raise BadTable(f"No column has the heading {min(missing)!r}.")
    meanings = [meaning_of(name, mapping) for name in names]
    for meaning in HEADINGS.keys() - REPEATABLE:
        duplicates = [name for name, other in zip(names, meanings, strict=True) if other == meaning]
        if len(duplicates) > 1:
            raise BadTable(
                f"Both {duplicates[0]!r} and {duplicates[1]!r} could be the {meaning}. Rename one."
            )
    return meanings


def _find_header(text: str, mapping: Mapping[str, str]) -> tuple[str, int, list[str]]:
    for delimiter in DELIMITERS:
        for line, cells in islice(_read_lines(text[:100_000], delimiter), HEADER_WITHIN):
            meanings = {meaning_of(cell, mapping) for cell in cells}
            if "external_id" in meanings and meanings & {"name", "last_name"}:
                return delimiter, line, cells
    raise BadTable("No row has the headings `external_id` and `name`. Add them above the people.")


def _read_lines(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    file = io.StringIO(text.rstrip("\x1a"), newline="")
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ((reader.line_num, list(map(_clean_cell, cells))) for cells in reader)


def _clean_cell(text: str) -> str:
    """Remove invisible characters, and the quoting that keeps leading zeros in a spreadsheet."""
    text = " ".join(text.strip().strip("\ufeff\u200b\u200e\u200f").split())
    return unicodedata.normalize("NFC", re.sub(r'^="(.*)"$|^\'(\d+)$', r"\1\2", text))
