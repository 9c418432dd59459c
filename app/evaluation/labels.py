"""Yes-or-no facts about photos, from a published attribute table."""

import csv
from pathlib import Path

from app.errors import LintelError

TRUE, FALSE = {"true", "yes"}, {"false", "no"}
UNKNOWN = {"", "nan", "na", "n/a"}
PHOTO_COLUMNS = {"photo", "image", "image_id", "file", "filename"}  # default: the first column


class BadLabels(LintelError):
    def __init__(self, file: Path, fault: str) -> None:
        super().__init__("bad_labels", f"{file}: {fault}")


def read_labels(file: Path, attribute: str) -> dict[str, bool]:
    """Map a photo's name, without its suffix, to whether the attribute's value is above 0.

    Takes a CSV with a row for each photo, as CelebA's, or LFW's `lfw_attributes.txt`.
    """
    try:
        lines = [line for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
    except UnicodeDecodeError as error:
        raise BadLabels(file, "save it as UTF-8.") from error
    start = next((n for n, line in enumerate(lines) if attribute.lower() in line.lower()), None)
    if start is None:
        raise BadLabels(file, f"it has no column named {attribute}.")
    delimiter = max(",;\t", key=lines[start].count)
    header, *rows = csv.reader(
        [lines[start].removeprefix("#\t"), *lines[start + 1 :]], delimiter=delimiter
    )
    names = [name.strip().lower() for name in header]
    if attribute.lower() not in names:
        raise BadLabels(file, f"it has no column named {attribute}.")
    column, labels = names.index(attribute.lower()), {}
    for row in rows:
        try:
            if (value := row[column].strip().lower()) not in UNKNOWN:
                labels[_photo_name(names, row)] = _parse_boolean(value)
        except (ValueError, IndexError) as error:
            raise BadLabels(
                file, f"{attribute} of {row[0]} must be a number, yes or no."
            ) from error
    return labels


def _photo_name(names: list[str], row: list[str]) -> str:
    if names[:2] == ["person", "imagenum"]:
        return f"{row[0].replace(' ', '_')}_{int(row[1]):04d}"
    column = next((number for number, name in enumerate(names) if name in PHOTO_COLUMNS), 0)
    return Path(row[column].strip()).stem


def _parse_boolean(value: str) -> bool:
    return value in TRUE or (value not in FALSE and float(value.replace(",", ".")) > 0)
