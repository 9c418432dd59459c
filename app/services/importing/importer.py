"""Carrying out an import. Each person is one transaction, and doing one again changes nothing."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.biometrics.matching.index import MemoryIndex
from app.biometrics.region import Modality
from app.errors import Conflict, InvalidRequest, LintelError, NotFound
from app.services import enrolment, people
from app.services.action import Action
from app.services.callers import Caller
from app.services.cores import Urgency
from app.services.enrolment import Prepared
from app.services.importing.entries import Entry, Refusal, Result, Source
from app.services.models import Models, Photo
from app.store.direct import one_query
from app.store.tables import (
    BadgeRow,
    Base,
    GroupRow,
    MembershipRow,
    PersonRow,
    SampleRow,
)

Reader = Callable[[Source], bytes]

_STORED = "SELECT FROM samples WHERE id = %s"
_REVOKED = "SELECT FROM revocations WHERE kind = %s AND {} LIMIT 1"


@dataclass
class _Ready:
    entry: Entry
    photos: list[tuple[Source, Prepared]] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    def refuse(self, error: LintelError, photo: Source | None = None) -> None:
        refusal = Refusal(
            line=self.entry.line,
            external_id=self.entry.external_id,
            photo=photo.path if photo else None,
            code=error.code,
            detail=error.detail,
        )
        self.refusals.append(refusal)


class Importer:
    def __init__(self, models: Models, caller: Caller, *, cropped: bool, dry_run: bool) -> None:
        self._models, self._caller, self._cropped, self._dry_run = models, caller, cropped, dry_run
        with models.site.snapshot() as session:  # for keyed hashes, which no rotation changes
            self._secrets = models.site.secrets(session)
        # What a dry run would have stored by now, so that it refuses what a real run will.
        self._rehearsed = {modality: MemoryIndex[UUID]([], []) for modality in Modality}
        self._rehearsed_badges: set[str] = set()

    def run(self, entries: Iterable[Entry], read: Reader) -> Iterator[Result]:
        """Photos are worked on ahead, on all cores, but stored in order, so runs end alike."""
        workers, ahead = self._models.site.settings.workers, deque[Future[_Ready]]()
        with ThreadPoolExecutor(workers) as pool:
            for entry in entries:
                ahead.append(pool.submit(self._prepare, entry, read))
                if len(ahead) > 2 * workers:
                    yield self._store(ahead.popleft().result())
            while ahead:
                yield self._store(ahead.popleft().result())

    def _prepare(self, entry: Entry, read: Reader) -> _Ready:
        ready, models = _Ready(entry), self._models
        for source in entry.photos:
            try:
                data = read(source)
                name = self._secrets.digest(entry.external_id, hashlib.sha256(data).hexdigest())
                sample_id = UUID(name[:32], version=4)
                stored = one_query(models.site.engine, _STORED, sample_id)
                if not (stored or any(one.id == sample_id for _, one in ready.photos)):
                    photos = [Photo(source.modality, data, self._cropped)]
                    with models.cores.one(Urgency.BACKGROUND):
                        (one,) = models.workers.run(
                            enrolment.prepare, photos, [sample_id], source.hand
                        )
                    ready.photos.append((source, one))
            except LintelError as error:
                if error.status >= 500:
                    raise
                ready.refuse(error, source)
        return ready

    def _store(self, ready: _Ready) -> Result:
        try:
            with self._models.site.action(self._caller, gallery=True, long=True) as action:
                # The searches come first, because doors wait from the first write until the commit.
                known = people.claimed(action.connection, external_id=ready.entry.external_id)
                own = [
                    one for one in ready.photos if self._is_nobody_elses(action, known, ready, *one)
                ]
                person, limits = self._person(action, ready.entry, known)
                added = [one for one in own if self._added(action, person, ready, *one)]
                if person.id != known and ready.entry.photos and not added:
                    raise InvalidRequest("no_usable_photo", "None of their photos could be used.")
                if added:
                    enrolment.record(action, person.id, [one for _, one in added], imported=True)
                if self._dry_run:
                    self._rehearsed_badges.update(ready.entry.badges)
                    for source, one in added:
                        self._rehearsed[source.modality].add([person.id], [one.template])
                    action.session.rollback()
        except LintelError as error:
            if error.status >= 500:
                raise
            ready.refuse(error)
            return Result(person="refused", refusals=ready.refusals)
        return Result(
            person="existing" if person.id == known else "created",
            limited=bool(limits),
            samples_added=len(added),
            refusals=ready.refusals,
        )

    def _person(
        self, action: Action, entry: Entry, known: UUID | None
    ) -> tuple[PersonRow, dict[str, Any]]:
        """An import adds, and ends access. It brings back nothing that was revoked.

        Returns the person, and the limits that became stricter.
        """
        session, digest = action.session, action.turn.secrets.digest
        groups = {}
        if entry.groups:
            named = select(GroupRow.name, GroupRow.id).where(GroupRow.name.in_(entry.groups))
            groups = dict(session.execute(named).all())
        if unknown := [name for name in entry.groups if name not in groups]:
            raise NotFound("group_not_found", f"There is no group named {unknown[0]!r}.")
        if self._rehearsed_badges & set(entry.badges):
            raise Conflict("badge_taken", "Somebody else already has one of those badges.")
        if not (person := session.get(PersonRow, known) if known else None):
            if _revoked(action, PersonRow, other=digest(entry.external_id)):
                raise Conflict(
                    "erased_before", "Somebody with this id was erased. Add them singly."
                )
            fields = entry.model_dump(exclude={"line", "consent", "groups", "photos"})
            made = people.create(
                action, consent_method=entry.consent, groups=groups.values(), **fields
            )
            return made, {}
        if entry.name not in (person.name, entry.external_id):
            raise Conflict("name_differs", "Somebody with another name already has this id.")

        def fresh(table: type[BadgeRow | MembershipRow], other: object) -> bool:
            return not _revoked(action, table, subject=person.id, other=str(other))

        badges = [one.code for one in person.badges]
        badges += [code for code in entry.badges if fresh(BadgeRow, digest(code))]
        joined = [one.id for one in person.groups]
        joined += [one for one in groups.values() if fresh(MembershipRow, one)]
        limits = _stricter_limits(entry, person, action.turn.now)
        return people.update(action, person.id, badges=badges, groups=joined, **limits), limits

    def _is_nobody_elses(
        self, action: Action, person_id: UUID | None, ready: _Ready, source: Source, one: Prepared
    ) -> bool:
        pipeline, gallery, one = enrolment.in_active_version(self._models, action, one)
        risk = self._models.site.settings.identify_risk
        for index in (gallery, self._rehearsed[source.modality]):
            if doubt := enrolment.duplicate(pipeline, index, person_id, one.template, risk):
                ready.refuse(doubt, source)
                return False
        return True

    def _added(
        self, action: Action, person: PersonRow, ready: _Ready, source: Source, one: Prepared
    ) -> bool:
        if action.connection.execute(_STORED, [one.id]).rowcount:  # by another run, meanwhile
            return False
        try:
            if _revoked(action, SampleRow, subject=one.id):
                raise Conflict("erased_before", "This photo's sample was erased.")
            pipeline, gallery, one = enrolment.in_active_version(self._models, action, one)
            if doubt := enrolment.contradiction(pipeline, gallery, person.id, one):
                raise doubt
            enrolment.add(action, gallery, person, one)
        except Conflict as error:
            ready.refuse(error, source)
            return False
        return True


def _stricter_limits(entry: Entry, person: PersonRow, now: datetime) -> dict[str, Any]:
    limits: dict[str, Any] = {}
    if person.active and not entry.active:
        limits["active"] = False
    start = person.valid_from
    if entry.valid_from and entry.valid_from > max(now, start or now):
        start = limits["valid_from"] = entry.valid_from
    if entry.valid_until and (not person.valid_until or entry.valid_until < person.valid_until):
        limits["valid_until"] = entry.valid_until
        if start and start >= entry.valid_until and entry.valid_until <= now:
            limits["valid_from"] = None  # they left before they began
    return limits


def _revoked(action: Action, table: type[Base], **which: object) -> bool:
    query = _REVOKED.format(" AND ".join(f"{column} = %s" for column in which))
    return action.connection.execute(query, [table.__tablename__, *which.values()]).rowcount > 0
