"""What each column of a table means, and which unknown columns are unsafe to ignore."""

import re
from collections.abc import Collection, Mapping

from app.services.people.importing import statuses

IGNORE = "ignore"
# Each column's headings, in lower case and without spaces, punctuation or a final number.
HEADINGS = {
    "external_id": r"externalid|(employee|staff|personnel|person)(id|no|number|)|id",
    "name": r"(full|display|employee|staff|)name",
    "first_name": r"(first|given|fore)name",
    "last_name": r"(last|family|sur)name",
    "consent": r"consent(method|given)?",
    "badges": r"(badge|card)(s|id|no|number|)",
    "groups": r"groups?",
    "visitor": r"visitor",
    "valid_from": r"validfrom|startdate",
    "valid_until": r"valid(until|to)|(end|leaving|termination|exit)date|lastday",
    "status": r"(employee|employment|staff|)status",
    "active": r"(is)?active|enabled",
    "suspended": r"(is)?suspended|inactive",
    "palm": r"palm(s|photos?|)",
    "left": r"left(palm|hand)|palmleft",
    "right": r"right(palm|hand)|palmright",
    "periocular": r"(periocular|face|eyes)(photos?)?",
    "photo": r"(photo|image|picture)(s|path|file|)",
}
PHOTOS = ("palm", "left", "right", "periocular", "photo")
REPEATABLE = ("badges", "groups", "valid_until", *statuses.COLUMNS, *PHOTOS)

LIMITING_HEADING = re.compile(
    r"\b(dates?|end(s|ed|ing)?|until|till|start\w*|left|leav\w*|exit\w*|last day|opt\w* out)\b|"
    r"expir|termin|valid|status|activ|suspen|disabled|blocked|employed|consent|"
    r"datum|austritt|gültig|aktiv|statut|sortie|fecha|estado"
)
MONTH = r"(jan|feb|mar|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])\w*\.?"
DATE = re.compile(
    rf"\b\d{{1,4}}([./-])\d\d?\1\d{{1,4}}(?!\d)|\d[ .-]*{MONTH}[ ,-]+\d\d|\b{MONTH}[ -]\d|"
    r"^(19|20)\d\d[01]\d[0-3]\d$|\d年"
)


def meaning_of(heading: str, mapping: Mapping[str, str]) -> str | None:
    """Return a key of HEADINGS, or IGNORE. Return None if the heading is unknown."""
    if mapped := mapping.get(heading.casefold()):
        return mapped
    without_brackets = re.sub(r"\(.*\)", "", heading).casefold()
    normalised = re.sub(r"[\W_]+", "", without_brackets).rstrip("0123456789")
    return next(
        (name for name, pattern in HEADINGS.items() if re.fullmatch(pattern, normalised)), None
    )


def may_limit_access(heading: str, cells: Collection[str]) -> bool:
    """Whether a column looks like a date or a status, by its heading or by its filled cells."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).casefold()
    values = {cell.casefold() for cell in cells}
    return bool(values) and bool(
        LIMITING_HEADING.search(words)
        or values <= statuses.ANSWERS.keys() - {"0", "1"}  # those two may be counts
        or any(DATE.search(value) or statuses.ENDED.fullmatch(value) for value in values)
    )
