"""Carrying out an import. Each person is one transaction, and repeating one changes nothing."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from app.biometrics.matching.index import MemoryIndex
from app.biometrics.region import Modality
from app.errors import Conflict, LintelError
from app.runtime.photo_queue import Priority
from app.runtime.photos import Photo
from app.services.callers import Caller
from app.services.gallery.enrolment import Enrolment, prepare_samples
from app.services.gallery.schemas import PreparedSample
from app.services.people.errors import ErasedBefore, NoUsablePhoto
from app.services.people.importing.records import create_from_entry, update_from_entry
from app.services.people.schemas import ImportEntry, ImportPhoto, ImportRefusal, ImportResult
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import people, revocations, rows, samples
from app.store.tables import PersonRow, SampleRow

type PhotoReader = Callable[[ImportPhoto], bytes]


@dataclass
class _PreparedEntry:
    entry: ImportEntry
    photos: list[tuple[ImportPhoto, PreparedSample]] = field(default_factory=list)
    refusals: list[ImportRefusal] = field(default_factory=list)

    @contextmanager
    def collecting_refusal(self, photo: ImportPhoto | None = None) -> Iterator[None]:
        """Turn an error about the entry or photo into a refusal. A server's fault stops the run."""
        try:
            yield
        except LintelError as error:
            if error.status >= 500:
                raise
            refusal = ImportRefusal(
                line=self.entry.line,
                external_id=self.entry.external_id,
                photo=photo.path if photo else None,
                code=error.code,
                detail=error.detail,
            )
            self.refusals.append(refusal)


class Importer:
    def __init__(self, site: Site, caller: Caller, *, cropped: bool, dry_run: bool) -> None:
        self._site, self._models, self._caller = site, site.models, caller
        self._cropped, self._dry_run = cropped, dry_run
        with site.snapshot() as session:  # only for keyed hashes, which a key rotation keeps
            self._secrets = site.secrets(session)
        # What a dry run would have stored so far, so that it refuses the same as a real run.
        self._dry_run_templates = {modality: MemoryIndex[UUID]([], []) for modality in Modality}
        self._dry_run_badges: set[str] = set()

    def run(self, entries: Iterable[ImportEntry], read: PhotoReader) -> Iterator[ImportResult]:
        """Photos are prepared in parallel. People are stored in order, so runs are repeatable."""
        workers, preparing = self._site.settings.workers, deque[Future[_PreparedEntry]]()
        with ThreadPoolExecutor(workers) as pool:
            for entry in entries:
                preparing.append(pool.submit(self._prepare, entry, read))
                if len(preparing) > 2 * workers:
                    yield self._store(preparing.popleft().result())
            while preparing:
                yield self._store(preparing.popleft().result())

    def _prepare(self, entry: ImportEntry, read: PhotoReader) -> _PreparedEntry:
        prepared = _PreparedEntry(entry)
        for photo in entry.photos:
            with prepared.collecting_refusal(photo):
                data = read(photo)
                # The same file of the same person always gets the same id.
                name = self._secrets.digest(entry.external_id, hashlib.sha256(data).hexdigest())
                sample_id = UUID(name[:32], version=4)
                is_repeat = any(sample.id == sample_id for _, sample in prepared.photos)
                if is_repeat or samples.is_stored(self._site.engine, sample_id):
                    continue
                uploads = [Photo(photo.modality, data, self._cropped)]
                with self._models.queue.slot(Priority.BACKGROUND):
                    (sample,) = self._models.workers.run(
                        prepare_samples, uploads, [sample_id], photo.hand
                    )
                prepared.photos.append((photo, sample))
        return prepared

    def _store(self, prepared: _PreparedEntry) -> ImportResult:
        result = ImportResult(person="refused")
        with (
            prepared.collecting_refusal(),
            self._site.transaction(
                self._caller, lock_gallery=True, lock_site_late=True
            ) as transaction,
        ):
            result = self._store_in(transaction, prepared)
        return result.model_copy(update={"refusals": prepared.refusals})

    def _store_in(self, transaction: Transaction, prepared: _PreparedEntry) -> ImportResult:
        entry, enrolment = prepared.entry, Enrolment(self._models, transaction)
        known_id = people.find_id(transaction.connection, external_id=entry.external_id)
        # The searches come first, because doors wait from the first event until the commit.
        unique = []
        for photo, sample in prepared.photos:
            with prepared.collecting_refusal(photo):
                enrolment.check_duplicate(sample, known_id, self._dry_run_templates[photo.modality])
                unique.append((photo, sample))
        transaction.lock_site()  # so that nobody changes the person between reading and writing
        if self._dry_run_badges & set(entry.badges):
            raise Conflict(*rows.UNIQUE_VIOLATIONS["badges_pkey"])
        if person := rows.find(transaction.session, PersonRow, known_id):
            result = ImportResult(
                person="existing", limited=update_from_entry(transaction, person, entry)
            )
        else:
            person, result = create_from_entry(transaction, entry), ImportResult(person="created")
        for photo, sample in unique:
            with prepared.collecting_refusal(photo):
                if revocations.is_revoked(transaction.session, SampleRow, subject=sample.id):
                    raise ErasedBefore("This photo's sample")
                if not samples.find_all(transaction.session, [sample.id]):  # by a parallel run
                    enrolment.add(sample, person)
        if enrolment.added:
            enrolment.record(person.id, imported=True)
        elif entry.photos and result.person == "created":
            raise NoUsablePhoto
        if self._dry_run:
            self._dry_run_badges.update(entry.badges)
            for sample in enrolment.added:
                self._dry_run_templates[sample.photo.modality].add([person.id], [sample.template])
            transaction.roll_back()
        return result.model_copy(update={"samples_added": len(enrolment.added)})
