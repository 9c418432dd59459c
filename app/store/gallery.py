"""One version's templates in pgvector. Callers always see them decrypted and unrotated."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import UUID

from app.biometrics.image import Floats
from app.biometrics.matching.matchers import Matcher
from app.biometrics.template import Template, stack
from app.stopwatch import stage
from app.store import halfvec, sketches
from app.store.direct import Driver
from app.store.vault import Vault

Entry = tuple[UUID, Template]  # a person, and one of their templates
Owner = tuple[UUID, UUID]  # a sample, and its person
# The results of `sketches.estimator`, by version, key fingerprint and number of templates used.
type EstimatorCache = dict[tuple[str, bytes, int], Floats]

EXACT_UP_TO = 10_000  # templates; with more, it is faster to scan the sketches first

_SELECT = """
    SELECT person_id, sample_id::text, partial, halfvec_send(vector), {detail}, person_id::text
    FROM templates WHERE version = %(version)s AND {condition}"""
_NEXT_SLOT = "SELECT coalesce(max(slot) + 1, 0) FROM templates WHERE version = %(version)s"
_PEOPLE = """
    SELECT DISTINCT person_id FROM templates WHERE version = %(version)s
    ORDER BY 1 LIMIT %(count)s"""
_SAMPLE = """
    SELECT halfvec_send(vector) FROM templates WHERE version = %(version)s
    ORDER BY slot LIMIT %(count)s"""
_DELETE = "DELETE FROM templates WHERE version = %s AND sample_id = ANY(%s)"
_COLUMNS = "version, sample_id, person_id, slot, partial, vector, detail"


@dataclass
class Gallery:
    """A caller that adds or deletes templates must hold `Lock.GALLERY`."""

    connection: Driver
    vault: Vault
    version: str
    size: int = 0
    estimators: EstimatorCache = field(default_factory=dict)
    _scans: dict[bytes, str] = field(default_factory=dict, init=False)

    def add(self, owners: Sequence[Owner], templates: Sequence[Template]) -> None:
        ((first_slot,),) = self._rows(_NEXT_SLOT)
        rows = zip(owners, templates, self.vault.rotate(stack(templates)), strict=True)
        with (
            self.connection.cursor() as cursor,
            cursor.copy(f"COPY templates ({_COLUMNS}) FROM STDIN (FORMAT binary)") as copy,
        ):
            copy.set_types(["text", "uuid", "uuid", "int4", "bool", "bytea", "bytea"])
            for slot, (owner, template, vector) in enumerate(rows, first_slot):
                ciphertext = None
                if template.detail:
                    context = self._encryption_context(*owner)
                    ciphertext = self.vault.encrypt(template.detail, context)
                packed = halfvec.packed(vector)
                copy.write_row((self.version, *owner, slot, template.partial, packed, ciphertext))
        self.size += len(owners)
        self._scans.clear()

    def delete(self, sample_ids: Sequence[UUID]) -> None:
        self.size -= self.connection.execute(_DELETE, [self.version, sample_ids]).rowcount

    def nearest(
        self,
        vectors: Floats,
        count: int,
        matcher: Matcher,
        *,
        whole_people: bool = False,
        approximate: bool = False,
    ) -> list[Entry]:
        with stage("shortlist"):
            rotated = self.vault.rotate(vectors)
            values: dict[str, Any] = {
                f"v{n}": halfvec.Parameter(vector) for n, vector in enumerate(rotated)
            }
            if use_sketches := approximate and self.size > EXACT_UP_TO:
                values["slots"] = self._likely_slots(rotated)
            query = _nearest_query(
                len(vectors), matcher is Matcher.EUCLIDEAN, use_sketches, whole_people, count
            )
            return self._entries(query, **values)

    def people(self, count: int) -> list[UUID]:
        """The first `count` people in id order. Ids are random, so this is a random sample."""
        return [person for (person,) in self._rows(_PEOPLE, count=count)]

    def of_people(self, people: Collection[UUID], *, details: bool = True) -> list[Entry]:
        return self._entries(_select("person_id = ANY(%(people)s)", details), people=list(people))

    def of_samples(self, samples: Collection[UUID]) -> dict[Owner, Template]:
        rows = self._rows(_select("sample_id = ANY(%(samples)s)"), samples=list(samples))
        return {
            (UUID(row[1]), row[0]): template
            for row, template in zip(rows, self._templates(rows), strict=True)
        }

    def _likely_slots(self, rotated: Floats) -> str:
        """Scan the sketches. The result is cached, so a wider search does not scan again."""
        if (cache_key := rotated.tobytes()) not in self._scans:
            probes = rotated @ self._estimator()
            slots = sketches.likely_slots(self.connection, self.version, self.size, probes)
            self._scans[cache_key] = f"{{{','.join(map(str, slots))}}}"
        return self._scans[cache_key]

    def _estimator(self) -> Floats:
        count = min(self.size, sketches.SAMPLE)
        if (cache_key := (self.version, self.vault.fingerprint, count)) not in self.estimators:
            sample = [vector for (vector,) in self._rows(_SAMPLE, count=count)]
            self.estimators[cache_key] = sketches.estimator(halfvec.unpacked(sample))
        return self.estimators[cache_key]

    def _entries(self, query: str, **values: Any) -> list[Entry]:
        rows = self._rows(query, **values)
        return [
            (row[0], template) for row, template in zip(rows, self._templates(rows), strict=True)
        ]

    def _rows(self, query: str, **values: Any) -> list[tuple[Any, ...]]:
        """Fetch in binary format, because vectors and details are much slower to read as text."""
        values["version"] = self.version
        return self.connection.execute(query, values, binary=True).fetchall()

    def _templates(self, rows: list[tuple[Any, ...]]) -> list[Template]:
        if not rows:
            return []
        vectors = self.vault.unrotate(halfvec.unpacked([row[3] for row in rows]))
        templates = []
        for (_, sample, partial, _, ciphertext, person), vector in zip(rows, vectors, strict=True):
            detail = b""
            if ciphertext:
                detail = self.vault.decrypt(ciphertext, self._encryption_context(sample, person))
            templates.append(Template(vector, detail, partial))
        return templates

    def _encryption_context(self, sample: UUID | str, person: UUID | str) -> str:
        return f"{self.version} template {sample} of person {person}"


def _select(condition: str, details: bool = True) -> str:
    return _SELECT.format(detail="detail" if details else "NULL", condition=condition)


@cache
def _nearest_query(
    vectors: int, euclidean: bool, use_sketches: bool, whole_people: bool, count: int
) -> str:
    """Build the search query. It sorts only ids, so Postgres does not unpack every row's detail.

    `count` is in the SQL text. If it were a parameter, Postgres would plan the query every time.
    """
    operator, column = "<->" if euclidean else "<=>", "person_id" if whole_people else "sample_id"
    distances = ", ".join(f"vector {operator} %(v{n})s::halfvec" for n in range(vectors))
    slot_filter = "AND slot = ANY(%(slots)s::integer[])" if use_sketches else ""
    return _select(f"""{column} = ANY(ARRAY(
        SELECT {column} FROM templates WHERE version = %(version)s {slot_filter}
        ORDER BY least({distances}) LIMIT {count:d}))""")
