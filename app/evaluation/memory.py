"""A gallery in memory, which is searched as the server searches Postgres."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from app.biometrics.image import Floats
from app.biometrics.matching.matchers import Matcher
from app.biometrics.method import Template, stack


class MemoryIndex[Person]:
    def __init__(self, owners: Sequence[Person], templates: Sequence[Template]) -> None:
        self._entries: list[tuple[Person, Template]] = []
        self._by_person: dict[Person, list[tuple[Person, Template]]] = defaultdict(list)
        self._units: Floats | None = None
        self.add(owners, templates)

    @property
    def size(self) -> int:
        return len(self._entries)

    def add(self, owners: Sequence[Person], templates: Sequence[Template]) -> None:
        for entry in zip(owners, templates, strict=True):
            self._entries.append(entry)
            self._by_person[entry[0]].append(entry)
        if templates:
            vectors = stack(templates)
            units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
            self._units = units if self._units is None else np.vstack([self._units, units])

    def nearest(
        self, vectors: Floats, count: int, matcher: Matcher, *, whole_people: bool
    ) -> list[tuple[Person, Template]]:
        """By cosine, whatever the matcher: calibrated methods make vectors of length 1."""
        if self._units is None:
            return []
        found = [self._entries[i] for i in np.argsort(-(vectors @ self._units.T).max(0))[:count]]
        return self.of_people({person for person, _ in found}) if whole_people else found

    def of_people(
        self, people: Collection[Person], *, details: bool = True
    ) -> list[tuple[Person, Template]]:
        return [entry for person in people for entry in self._by_person.get(person, ())]
