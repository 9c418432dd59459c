"""Adding, finding, changing and erasing people."""

from collections.abc import Collection, Sequence
from uuid import UUID

from psycopg.errors import UniqueViolation
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, selectinload

from app.errors import Conflict, NotFound
from app.store.database import hold_gallery
from app.store.tables import BadgeRow, PersonRow, SampleRow

TAKEN = {
    "people_external_id_key": ("external_id_taken", "Somebody else already has that external_id."),
    "badges_pkey": ("badge_taken", "Somebody else already has one of those badges."),
}


def create(
    session: Session, *, external_id: str, name: str, consent_method: str, badges: Sequence[str]
) -> PersonRow:
    person = PersonRow(external_id=external_id, name=name, consent_method=consent_method)
    person.badges = [BadgeRow(code=code) for code in sorted(set(badges))]
    _save(session, person)
    return person


def get(session: Session, person_id: UUID, *, lock: bool = False) -> PersonRow:
    """`lock` keeps the person from being changed or erased until the transaction ends."""
    if person := session.get(
        PersonRow, person_id, with_for_update={"key_share": True} if lock else None
    ):
        return person
    raise NotFound("person_not_found", "There is no person with that id.")


def claimed(
    session: Session, *, person_id: UUID | None, external_id: str | None, badge: str | None
) -> UUID | None:
    """Whom the one given identifier names."""
    if badge:
        return session.scalar(select(BadgeRow.person_id).where(BadgeRow.code == badge))
    condition = PersonRow.id == person_id if person_id else PersonRow.external_id == external_id
    return session.scalar(select(PersonRow.id).where(condition))


def by_id(session: Session, ids: Collection[UUID]) -> dict[UUID, PersonRow]:
    return {row.id: row for row in session.scalars(select(PersonRow).where(PersonRow.id.in_(ids)))}


def page(
    session: Session, *, search: str, external_id: str | None, after: str | None, limit: int
) -> tuple[list[PersonRow], bool]:
    """People in order of `external_id`, and whether more follow."""
    conditions: list[ColumnElement[bool]] = []
    if search:
        conditions.append(PersonRow.searchable.contains(search.casefold(), autoescape=True))
    if external_id:
        conditions.append(PersonRow.external_id == external_id)
    if after:
        conditions.append(PersonRow.external_id > after)
    query = select(PersonRow).where(*conditions).order_by(PersonRow.external_id).limit(limit + 1)
    whole = selectinload(PersonRow.badges), selectinload(PersonRow.samples)
    found = list(session.scalars(query.options(*whole)))
    return found[:limit], len(found) > limit


def update(
    session: Session,
    person_id: UUID,
    *,
    external_id: str | None = None,
    name: str | None = None,
    active: bool | None = None,
    badges: Sequence[str] | None = None,
) -> PersonRow:
    person = get(session, person_id, lock=True)
    if badges is not None:
        kept = {badge.code: badge for badge in person.badges}
        person.badges = [kept.get(code) or BadgeRow(code=code) for code in sorted(set(badges))]
    person.external_id = external_id or person.external_id
    person.name = name or person.name
    person.active = person.active if active is None else active
    _save(session, person)
    return person


def erase(session: Session, person_id: UUID) -> None:
    """Postgres cascades this to badges, regions and templates."""
    hold_gallery(session)
    session.delete(get(session, person_id, lock=True))


def erase_sample(session: Session, person_id: UUID, sample_id: UUID) -> None:
    hold_gallery(session)
    theirs = delete(SampleRow).where(SampleRow.id == sample_id, SampleRow.person_id == person_id)
    if not session.scalar(theirs.returning(SampleRow.id)):
        raise NotFound("sample_not_found", "That person has no sample with that id.")


def _save(session: Session, person: PersonRow) -> None:
    person.searchable = f"{person.name}\n{person.external_id}".casefold()
    session.add(person)
    try:
        session.flush()
    except IntegrityError as error:
        if isinstance(error.orig, UniqueViolation):
            raise Conflict(*TAKEN[error.orig.diag.constraint_name or ""]) from error
        raise
