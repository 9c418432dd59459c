"""Which photos are enrolled, and which are probes."""

import random
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from app.biometrics.image import is_photo
from app.errors import LintelError

MAX_ENROLLED = 3  # photos of a person, when a folder has to be split


class BadFolder(LintelError):
    def __init__(self, detail: str) -> None:
        super().__init__("bad_folder", detail)


@dataclass(frozen=True)
class Shot:
    person: str
    path: Path


@dataclass(frozen=True)
class Protocol:
    """A probe of somebody who is not in the gallery is a stranger."""

    name: str
    gallery: list[Shot]
    probes: list[Shot]

    @property
    def shots(self) -> list[Shot]:
        return self.gallery + self.probes

    @property
    def people(self) -> list[str]:
        return sorted({shot.person for shot in self.gallery})


def read_protocol(folder: Path, seed: int = 0) -> Protocol:
    """Use `gallery/` and `probe/` if they exist. Otherwise split each person's folder."""
    if not folder.is_dir():
        raise BadFolder(f"{folder} is not a folder.")
    parts = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    gallery, probes = parts.get("gallery"), parts.get("probe", parts.get("probes"))
    name = folder.resolve().name
    if gallery and probes:
        protocol = Protocol(name, _find_shots(gallery), _find_shots(probes))
    elif gallery or probes:
        raise BadFolder(f"{folder} needs both gallery/ and probe/, or one folder per person.")
    else:
        protocol = split(name, _find_shots(folder), seed)
    enrolled = set(protocol.people)
    if len(enrolled) < 2:
        raise BadFolder(f"{folder} has photos of only one person. Add a second person.")
    if not any(shot.person in enrolled for shot in protocol.probes):
        raise BadFolder(f"Nobody in {folder} has both a photo to enrol and another to present.")
    return protocol


def split(name: str, shots: list[Shot], seed: int, enrolled: int | None = None) -> Protocol:
    """Enrol half of each person's photos, three at most. A person's only photo is enrolled."""
    shuffled = random.Random(seed).sample(shots, len(shots))
    totals, taken = Counter(shot.person for shot in shots), Counter[str]()
    chosen = set()
    for shot in shuffled:
        taken[shot.person] += 1
        if taken[shot.person] <= (enrolled or min(MAX_ENROLLED, max(1, totals[shot.person] // 2))):
            chosen.add(shot)
    return Protocol(
        name,
        [photo for photo in shots if photo in chosen],
        [photo for photo in shots if photo not in chosen],
    )


def _find_shots(folder: Path) -> list[Shot]:
    shots = [
        Shot(unicodedata.normalize("NFC", person.name), path)
        for person in sorted(folder.iterdir())
        if person.is_dir()
        for path in sorted(person.rglob("*"))
        if is_photo(path.relative_to(folder)) and path.is_file()
    ]
    if not shots:
        raise BadFolder(f"No photos were found. Put them in {folder}/<person>/<photo>.")
    return shots
