"""Consent and erasure."""

from uuid import UUID

from app.services.event_types import EventType
from app.services.gallery.service import erase_all_samples
from app.services.transaction import Transaction
from app.store import revocations, rows
from app.store.tables import PersonRow


def give_consent(transaction: Transaction, person_id: UUID, method: str) -> PersonRow:
    person = rows.get(transaction.session, PersonRow, person_id)
    person.consent_method, person.consent_at = method, transaction.now
    person.consent_withdrawn_at = None
    transaction.record(EventType.CONSENT_GIVEN, person=person_id)
    return person


def withdraw_consent(transaction: Transaction, person_id: UUID) -> None:
    """Erase the samples, and allow no new ones. The record stays. Needs the gallery's lock."""
    person = rows.get(transaction.session, PersonRow, person_id)
    erased = erase_all_samples(transaction, person)
    withdrawn_at = person.consent_withdrawn_at = person.consent_withdrawn_at or transaction.now
    transaction.note_revocation(PersonRow, person_id, consent_withdrawn_at=withdrawn_at)
    transaction.record(EventType.CONSENT_WITHDRAWN, person=person_id, samples=erased)


def erase_person(transaction: Transaction, person_id: UUID, why: str = "asked") -> None:
    """Postgres also deletes every row that refers to them. Needs the gallery's lock."""
    person = rows.get(transaction.session, PersonRow, person_id)
    revocations.delete_about(transaction.session, person_id)
    transaction.note_revocation(
        PersonRow, person_id, transaction.secrets.digest(person.external_id)
    )
    rows.delete(transaction.session, person)
    transaction.record(EventType.PERSON_ERASED, person=person_id, why=why)
