"""Users' text: what is taken as a name, an id or a time, and how it stays text in a sheet."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, StringConstraints

MAX_TEXT = 200
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _tidy(text: str) -> str:
    """Text that looks the same is stored the same, however it was typed."""
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("must not hold control characters, such as NUL or a line break")
    return unicodedata.normalize("NFC", text)


def _text(min_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=min_length, max_length=MAX_TEXT)


Text = Annotated[str, _text(min_length=1), AfterValidator(_tidy)]
TextOrNothing = Annotated[str, _text(min_length=0), AfterValidator(_tidy)]


def _in_reach(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 9999:
        raise ValueError("must be between the years 1900 and 9998")
    return moment.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_in_reach)]


def spreadsheet_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell
