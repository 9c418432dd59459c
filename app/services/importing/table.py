"""Reading a CSV file as HR systems and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import webencodings

from app.errors import InvalidRequest

HEADER_WITHIN = 30  # lines, so that a title may stand above it
DELIMITERS = ",;\t|"
# Each column's headings, in lower case and without spaces, punctuation or a final number.
HEADINGS = {
    "external_id": r"externalid|(employee|staff|personnel|person)(id|no|number|)|id",
    "name": r"(full|display|employee|staff|)name",
    "first_name": r"(first|given|fore)name",
    "last_name": r"(last|family|sur)name",
    "consent": r"consent(method)?",
    "badges": r"(badge|card)(s|id|no|number|)",
    "groups": r"groups?",
    "visitor": r"visitor",
    "valid_from": r"validfrom|startdate",
    "valid_until": r"valid(until|to)|enddate",
    "palm": r"palm(s|photos?|)",
    "left": r"left(palm|hand)|palmleft",
    "right": r"right(palm|hand)|palmright",
    "periocular": r"(periocular|face|eyes)(photos?)?",
    "photo": r"(photo|image|picture)(s|path|file|)",
}
REPEATABLE = ("badges", "groups", "palm", "left", "right", "periocular", "photo")


class BadTable(InvalidRequest):
    def __init__(self, detail: str) -> None:
        super().__init__("bad_table", detail)


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, list[str]]  # by column, without the empty ones
    spills: bool  # it has more cells than there are headings


def read(data: bytes, encoding: str) -> tuple[list[Row], list[str]]:
    """The rows, and the headings that mean nothing here. A byte-order mark overrules `encoding`."""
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
    delimiter, header_line, headings = _header(text)
    columns = list(map(_column, headings))
    for name in filter(None, columns):
        if name not in REPEATABLE and columns.count(name) > 1:
            twins = [one for one, other in zip(headings, columns, strict=True) if other == name]
            raise BadTable(f"Both {twins[0]!r} and {twins[1]!r} could be the {name}. Rename one.")
    rows, width = [], max(index for index, one in enumerate(headings, 1) if one)
    try:
        for line, cells in _lines(text, delimiter, strict=True):
            if line > header_line and any(cells) and cells != headings:
                row = Row(line, {}, spills=any(cells[width:]))
                for column, cell in zip(columns, cells, strict=False):
                    if column and cell:
                        row.cells.setdefault(column, []).append(cell)
                rows.append(row)
    except csv.Error as error:
        after = rows[-1].line if rows else header_line
        raise BadTable(f"A quotation mark is out of place after line {after}: {error}.") from error
    return rows, [one for one, column in zip(headings, columns, strict=True) if one and not column]


def _header(text: str) -> tuple[str, int, list[str]]:
    for delimiter in DELIMITERS:
        for line, cells in islice(_lines(text[:100_000], delimiter), HEADER_WITHIN):
            columns = set(map(_column, cells))
            if "external_id" in columns and columns & {"name", "last_name"}:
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


def _column(heading: str) -> str | None:
    plain = re.sub(r"[\W_]+", "", re.sub(r"\(.*\)", "", heading).casefold()).rstrip("0123456789")
    return next((name for name, known in HEADINGS.items() if re.fullmatch(known, plain)), None)
