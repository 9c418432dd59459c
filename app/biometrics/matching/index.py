"""The interface of a searchable gallery, and a gallery that is held in memory."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np

from app.biometrics.image import Floats
from app.biometrics.matching.matchers import Matcher
from app.biometrics.template import Template, stack


class Index[Person](Protocol):
    @property
    def size(self) -> int:
        """The number of templates."""

    def nearest(
        self,
        vectors: Floats,
        count: int,
        matcher: Matcher,
        *,
        whole_people: bool = False,
        approximate: bool = False,
    ) -> list[tuple[Person, Template]]:
        """The `count` templates that are nearest to any of the (n, values) `vectors`.

        `whole_people` adds their owners' other templates. `approximate` lets a large gallery be
        scanned by the signs of the first 256 values, which must be known to work for the vectors.
        """

    def of_people(
        self, people: Collection[Person], *, details: bool = True
    ) -> list[tuple[Person, Template]]:
        """All their templates. Without `details`, only the vectors need to be filled in."""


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
        self,
        vectors: Floats,
        count: int,
        matcher: Matcher,
        *,
        whole_people: bool = False,
        approximate: bool = False,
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
