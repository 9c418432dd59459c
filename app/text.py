"""Validating the names, ids and times that users send, and escaping text for spreadsheets."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, StringConstraints

MAX_TEXT = 200
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _normalise(text: str) -> str:
    """Normalise to Unicode NFC, so that text that looks the same is stored the same way."""
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("must not contain control characters, such as NUL or a line break")
    return unicodedata.normalize("NFC", text)


def _length_constraints(min_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=min_length, max_length=MAX_TEXT)


Text = Annotated[str, _length_constraints(min_length=1), AfterValidator(_normalise)]
TextOrNothing = Annotated[str, _length_constraints(min_length=0), AfterValidator(_normalise)]


def _to_utc_in_range(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 9999:
        raise ValueError("must be between the years 1900 and 9998")
    return moment.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_to_utc_in_range)]


def spreadsheet_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell
