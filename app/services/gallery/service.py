"""Checking photos, and enrolling, showing and erasing a person's samples."""

from collections.abc import Sequence
from uuid import UUID

from app.runtime.photo_queue import Priority
from app.runtime.photos import LocatedPhoto, Photo, require_usable
from app.services.callers import Caller, Role
from app.services.errors import IdempotencyKeyReused
from app.services.event_types import EventType
from app.services.gallery.enrolment import Enrolment, prepare_samples
from app.services.gallery.errors import SampleNotFound
from app.services.gallery.schemas import Hand
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import direct, photo_hashes, revocations, rows, samples
from app.store.sessions import Session
from app.store.tables import PersonRow, SampleRow


def check_photos(site: Site, photos: Sequence[Photo]) -> list[LocatedPhoto]:
    """Raise UnusablePhoto if enrolment or recognition would. Nothing is compared or stored."""
    with site.models.queue.slot(Priority.ENROLMENT):
        located = site.models.locate(photos)
        with direct.snapshot(site.engine) as connection:
            require_usable(located, site.models.extract(connection, located, for_search_only=True))
    return located


def enrol(
    site: Site,
    caller: Caller,
    person_id: UUID,
    photos: Sequence[Photo],
    ids: Sequence[UUID],
    *,
    hand: Hand | None,
    override: bool,
) -> list[SampleRow]:
    """Enrol all of the photos, or none. A retry with the same `ids` returns the same samples."""
    if override:
        caller.require(Role.ADMIN)
    with site.models.queue.slot(Priority.ENROLMENT):
        prepared = site.models.workers.run(prepare_samples, photos, ids, hand)
    with site.transaction(caller, lock_gallery=True, lock_site_late=True) as transaction:
        session = transaction.session
        if any(revocations.mention(session, sample_id) for sample_id in ids):
            raise IdempotencyKeyReused("a sample that has been erased")
        if earlier := samples.find_all(session, ids):
            return sorted(earlier, key=lambda sample: ids.index(sample.id))
        person = rows.get(session, PersonRow, person_id)
        enrolment, added = Enrolment(site.models, transaction, override), []
        for sample in prepared:
            enrolment.check_duplicate(sample, person_id)
            added.append(enrolment.add(sample, person))
        enrolment.record(person_id, overridden=list(enrolment.overridden.values()))
        return added


def sample_image(site: Site, person_id: UUID, sample_id: UUID) -> bytes:
    """The stored region, as a JPEG."""
    with site.snapshot() as session:
        sample = _get_sample(session, person_id, sample_id)
        return samples.jpeg_of(site.secrets(session).vault, sample)


def erase_sample(transaction: Transaction, person_id: UUID, sample_id: UUID) -> None:
    """Needs the gallery's lock."""
    sample = _get_sample(transaction.session, person_id, sample_id)
    _check_may_erase(transaction.caller, rows.get(transaction.session, PersonRow, person_id))
    rows.delete(transaction.session, sample)
    transaction.note_revocation(SampleRow, sample_id)
    transaction.record(EventType.SAMPLE_ERASED, person=person_id, sample=sample_id)


def erase_all_samples(transaction: Transaction, person: PersonRow) -> int:
    """Returns how many there were. Needs the gallery's lock, and the caller records the event."""
    _check_may_erase(transaction.caller, person)
    erased = samples.delete_of_person(transaction.session, person.id)
    for sample_id in erased:
        transaction.note_revocation(SampleRow, sample_id)
    photo_hashes.delete_of_person(transaction.session, person.id)
    return len(erased)


def _check_may_erase(caller: Caller, person: PersonRow) -> None:
    """Without their samples, a suspended person could be enrolled again as somebody new."""
    if not person.active:
        caller.require_admin("erase the samples of somebody who is suspended")


def _get_sample(session: Session, person_id: UUID, sample_id: UUID) -> SampleRow:
    sample = rows.find(session, SampleRow, sample_id)
    if not sample or sample.person_id != person_id:
        raise SampleNotFound
    return sample
