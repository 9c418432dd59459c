"""One version's templates in pgvector. Callers see them as they were made: plain and unrotated."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
from sqlalchemy import text
from sqlalchemy.orm import Session

from app.biometrics.image import Floats
from app.biometrics.matching.matchers import Matcher
from app.biometrics.method import Template, stack
from app.stopwatch import stage
from app.store import sketches
from app.store.database import driver
from app.store.vault import Vault

Entry = tuple[UUID, Template]  # a person, and one of their templates
Owner = tuple[UUID, UUID]  # a sample, and its person

HALFVEC_HEADER_BYTES = 4
EXACT_UP_TO = 10_000  # templates; past that, scanning sketches first is quicker

_SELECT = """
    SELECT person_id, sample_id, partial, halfvec_send(vector), {detail} FROM templates
    WHERE version = %(version)s AND {condition}"""
_NEXT_SLOT = text("SELECT coalesce(max(slot) + 1, 0) FROM templates WHERE version = :version")
_COLUMNS = "version, sample_id, person_id, slot, partial, vector, detail"


@dataclass
class Gallery:
    """Writers hold `Lock.GALLERY`."""

    session: Session
    vault: Vault
    version: str
    size: int = 0
    may_sketch: bool = False  # its vectors have length 1, and no part that all of them share

    def add(self, owners: Sequence[Owner], templates: Sequence[Template]) -> None:
        first = self.session.execute(_NEXT_SLOT, {"version": self.version}).scalar_one()
        rows = zip(owners, templates, self.vault.rotate(stack(templates)), strict=True)
        with (
            driver(self.session).cursor() as cursor,
            cursor.copy(f"COPY templates ({_COLUMNS}) FROM STDIN (FORMAT binary)") as copy,
        ):
            copy.set_types(["text", "uuid", "uuid", "int4", "bool", "bytea", "bytea"])
            for slot, (owner, one, vector) in enumerate(rows, first):
                sealed = self.vault.seal(one.detail, self._place(*owner)) if one.detail else None
                halves = (len(vector) << 16).to_bytes(4) + vector.astype(">f2").tobytes()
                copy.write_row((self.version, *owner, slot, one.partial, halves, sealed))
        self.size += len(owners)

    def nearest(
        self, vectors: Floats, count: int, matcher: Matcher, *, whole_people: bool
    ) -> list[Entry]:
        with stage("shortlist"):
            rotated = self.vault.rotate(vectors)
            values: dict[str, Any] = {f"v{n}": _literal(one) for n, one in enumerate(rotated)}
            sketched = self.may_sketch and self.size > EXACT_UP_TO
            if sketched := sketched and vectors.shape[1] >= sketches.BITS:
                slots = sketches.likely_slots(
                    driver(self.session), self.version, self.size, rotated
                )
                values["slots"] = f"{{{','.join(map(str, slots))}}}"
            query = _nearest(len(vectors), matcher is Matcher.EUCLIDEAN, sketched, whole_people)
            return self._entries(query, count=count, **values)

    def of_people(self, people: Collection[UUID], *, details: bool = True) -> list[Entry]:
        return self._entries(_select("person_id = ANY(%(people)s)", details), people=list(people))

    def of_samples(self, samples: Collection[UUID]) -> dict[Owner, Template]:
        rows = self._rows(_select("sample_id = ANY(%(samples)s)"), samples=list(samples))
        return {(row[1], row[0]): one for row, one in zip(rows, self._templates(rows), strict=True)}

    def _entries(self, query: str, **values: Any) -> list[Entry]:
        rows = self._rows(query, **values)
        return [(row[0], one) for row, one in zip(rows, self._templates(rows), strict=True)]

    def _rows(self, query: str, **values: Any) -> list[tuple[Any, ...]]:
        """In binary, since vectors and details would take far longer to read as text."""
        values["version"] = self.version
        return driver(self.session).execute(query, values, binary=True).fetchall()

    def _templates(self, rows: list[tuple[Any, ...]]) -> list[Template]:
        if not rows:
            return []
        halves = np.frombuffer(b"".join(row[3] for row in rows), ">f2").reshape(len(rows), -1)
        vectors = self.vault.unrotate(halves[:, HALFVEC_HEADER_BYTES // 2 :].astype(np.float32))
        return [
            Template(
                one, self.vault.open(sealed, self._place(sample, who)) if sealed else b"", part
            )
            for (who, sample, part, _, sealed), one in zip(rows, vectors, strict=True)
        ]

    def _place(self, sample: UUID, person: UUID) -> str:
        return f"{self.version} template {sample} of person {person}"


def _literal(vector: Floats) -> str:
    return ("[" + "%.5g," * len(vector))[:-1] % tuple(vector.tolist()) + "]"


def _select(condition: str, details: bool = True) -> str:
    return _SELECT.format(detail="detail" if details else "NULL", condition=condition)


@cache
def _nearest(vectors: int, euclidean: bool, sketched: bool, whole_people: bool) -> str:
    """Sorting ids alone keeps Postgres from unpacking the detail of every row."""
    operator, column = "<->" if euclidean else "<=>", "person_id" if whole_people else "sample_id"
    distances = ", ".join(f"vector {operator} %(v{n})s::halfvec" for n in range(vectors))
    among = "AND slot = ANY(%(slots)s::integer[])" if sketched else ""
    return _select(f"""{column} = ANY(ARRAY(
        SELECT {column} FROM templates WHERE version = %(version)s {among}
        ORDER BY least({distances}) LIMIT %(count)s))""")
