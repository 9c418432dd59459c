"""A gallery in memory, which is searched as the server searches Postgres."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from app.biometrics.image import Floats
from app.biometrics.matching.matchers import Matcher
from app.biometrics.method import Template, stack

Entry = tuple[int, Template]


class MemoryIndex:
    def __init__(self, owners: Sequence[int], templates: Sequence[Template]) -> None:
        self._entries, self.size = list(zip(owners, templates, strict=True)), len(templates)
        vectors = stack(templates)
        self._units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        self._by_person: dict[int, list[Entry]] = defaultdict(list)
        for entry in self._entries:
            self._by_person[entry[0]].append(entry)

    def nearest(
        self, vectors: Floats, count: int, matcher: Matcher, *, whole_people: bool
    ) -> list[Entry]:
        """By cosine, whatever the matcher: calibrated methods make vectors of length 1."""
        found = [self._entries[i] for i in np.argsort(-(vectors @ self._units.T).max(0))[:count]]
        return self.of_people({person for person, _ in found}) if whole_people else found

    def of_people(self, people: Collection[int], *, details: bool = True) -> list[Entry]:
        return [entry for person in people for entry in self._by_person.get(person, ())]
