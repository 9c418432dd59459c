"""Consent, erasure and retention. Whatever erases samples needs the gallery's lock."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.errors import NotFound
from app.services import audit, rows
from app.services.action import Action, Event
from app.services.site import Site
from app.store.tables import (
    ClaimFailureRow,
    MarkRow,
    PersonRow,
    RevocationRow,
    SampleRow,
    SessionRow,
    SiteRow,
    TallyRow,
)

UNMATCHED_MARKS = timedelta(days=1)


def give_consent(action: Action, person_id: UUID, method: str) -> PersonRow:
    person = rows.get(action.session, PersonRow, person_id)
    person.consent_method, person.consent_at = method, action.turn.now
    person.consent_withdrawn_at = None
    action.record(Event.CONSENT_GIVEN, person=person_id)
    return person


def withdraw_consent(action: Action, person_id: UUID) -> None:
    """Erase the samples, and allow no new ones. The person's record and badges stay."""
    person = _whose_samples_may_go(action, person_id)
    theirs = delete(SampleRow).filter_by(person_id=person_id).returning(SampleRow.id)
    for sample_id in (erased := action.session.scalars(theirs).all()):
        action.revoke(SampleRow, sample_id)
    action.session.execute(delete(MarkRow).filter_by(person_id=person_id))
    person.consent_withdrawn_at = person.consent_withdrawn_at or action.turn.now
    action.revoke(PersonRow, person_id, consent_withdrawn_at=person.consent_withdrawn_at)
    action.record(Event.CONSENT_WITHDRAWN, person=person_id, samples=len(erased))


def erase(action: Action, person_id: UUID, why: str = "asked") -> None:
    """Postgres cascades this to badges, memberships, regions, templates and marks."""
    person = rows.get(action.session, PersonRow, person_id)
    action.session.execute(delete(RevocationRow).filter_by(subject=person_id))
    action.revoke(PersonRow, person_id, action.turn.secrets.digest(person.external_id))
    action.session.delete(person)
    action.record(Event.PERSON_ERASED, person=person_id, why=why)


def sample_of(session: Session, person_id: UUID, sample_id: UUID) -> SampleRow:
    if sample := session.scalar(select(SampleRow).filter_by(id=sample_id, person_id=person_id)):
        return sample
    raise NotFound("sample_not_found", "That person has no sample with that id.")


def erase_sample(action: Action, person_id: UUID, sample_id: UUID) -> None:
    sample = sample_of(action.session, person_id, sample_id)
    _whose_samples_may_go(action, person_id)
    action.session.delete(sample)
    action.revoke(SampleRow, sample_id)
    action.record(Event.SAMPLE_ERASED, person=person_id, sample=sample_id)


def _whose_samples_may_go(action: Action, person_id: UUID) -> PersonRow:
    """A suspended person's samples are what stops them from being enrolled as somebody new."""
    person = rows.get(action.session, PersonRow, person_id)
    if not person.active:
        action.caller.require_admin("erase the samples of somebody who is suspended")
    return person


def apply_retention(site: Site) -> None:
    """Erase visitors whose time is long over, and forget what is older than the site keeps."""
    with site.snapshot() as session:
        policy, now = session.get_one(SiteRow, 1), session.execute(select(func.now())).scalar_one()
        oldest = now - timedelta(policy.event_retention_days)
        gone = now - timedelta(policy.visitor_retention_days)
    ended = func.coalesce(PersonRow.valid_until, PersonRow.created_at)
    due = select(PersonRow.id).where(
        PersonRow.visitor, func.greatest(ended, PersonRow.retained_from) < gone
    )
    more = True
    while more:  # in small steps, since doors wait for each
        with site.action(gallery=True) as action:
            for person_id in (visitors := action.session.scalars(due.limit(10)).all()):
                erase(action, person_id, why="retention")
            more = audit.prune(action, oldest) == audit.PRUNED_AT_ONCE or bool(visitors)
    unmatched = MarkRow.person_id.is_(None) & (MarkRow.at < now - UNMATCHED_MARKS)
    for stale in (
        delete(MarkRow).where(~MarkRow.enrolled, MarkRow.at < oldest),
        delete(MarkRow).where(unmatched),
        delete(TallyRow).where(TallyRow.hour < oldest),
        delete(SessionRow).where(SessionRow.expires_at < now),
        delete(ClaimFailureRow).where(ClaimFailureRow.at < now - timedelta(hours=1)),
    ):
        with site.transaction() as session:
            session.execute(stale)
