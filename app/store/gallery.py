"""One version's templates in pgvector. Callers see them as they were made: plain and unrotated."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
from sqlalchemy import LargeBinary, Select, func, insert, null, select
from sqlalchemy.orm import Session

from app.biometrics.matching.matchers import Matcher
from app.biometrics.method import Template, stack
from app.store.tables import SampleRow, TemplateRow
from app.store.vault import Vault

Entry = tuple[UUID, Template]  # a person, and one of their templates

HALFVEC_HEADER_BYTES = 4


@dataclass(frozen=True)
class Gallery:
    session: Session
    vault: Vault
    version: str

    def add(self, samples: Sequence[SampleRow], templates: Sequence[Template]) -> None:
        vectors = self.vault.rotate(stack(templates))
        rows = [
            {
                "version": self.version,
                "sample_id": sample.id,
                "person_id": sample.person_id,
                "partial": one.partial,
                "vector": vector,
                "detail": self._sealed(one.detail, sample),
            }
            for sample, one, vector in zip(samples, templates, vectors, strict=True)
        ]
        self.session.execute(insert(TemplateRow), rows)

    def size(self) -> int:
        query = select(func.count()).where(TemplateRow.version == self.version)
        return self.session.execute(query).scalar_one()

    def nearest(
        self, probe: Template, count: int, matcher: Matcher = Matcher.COSINE
    ) -> list[Entry]:
        """An exact search."""
        vector, column = self.vault.rotate(probe.vector), TemplateRow.vector
        euclidean = matcher is Matcher.EUCLIDEAN
        distance = column.l2_distance(vector) if euclidean else column.cosine_distance(vector)
        # Sorting ids alone keeps Postgres from unpacking the vector and detail of every row.
        found = select(TemplateRow.sample_id).where(TemplateRow.version == self.version)
        found = found.order_by(distance).limit(count)
        return self._entries(self._columns().where(TemplateRow.sample_id.in_(found)))

    def of_people(self, people: Collection[UUID], *, details: bool = True) -> list[Entry]:
        return self._entries(self._columns(details).where(TemplateRow.person_id.in_(people)))

    def _columns(self, details: bool = True) -> Select[*tuple[Any, ...]]:
        vector = func.halfvec_send(TemplateRow.vector, type_=LargeBinary)  # far quicker than text
        detail = TemplateRow.detail if details else null()
        query = select(TemplateRow.person_id, TemplateRow.sample_id, TemplateRow.partial)
        return query.add_columns(vector, detail).where(TemplateRow.version == self.version)

    def _entries(self, query: Select[*tuple[Any, ...]]) -> list[Entry]:
        if not (rows := self.session.connection().execute(query).all()):
            return []
        halves = [np.frombuffer(row[3], ">f2", offset=HALFVEC_HEADER_BYTES) for row in rows]
        vectors = self.vault.unrotate(np.stack(halves).astype(np.float32))
        entries = []
        for (person, sample, partial, _, sealed), vector in zip(rows, vectors, strict=True):
            detail = self.vault.open(sealed, self._place(sample, person)) if sealed else b""
            entries.append((person, Template(vector, detail, partial)))
        return entries

    def _sealed(self, detail: bytes, sample: SampleRow) -> bytes | None:
        return self.vault.seal(detail, self._place(sample.id, sample.person_id)) if detail else None

    def _place(self, sample: UUID, person: UUID) -> str:
        return f"{self.version} template {sample} of person {person}"
