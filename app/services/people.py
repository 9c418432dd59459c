"""Adding, finding and changing people."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, selectinload

from app.errors import InvalidRequest
from app.services import rows
from app.services.action import Action, Event
from app.services.callers import Caller, Role
from app.store.direct import Driver
from app.store.tables import BadgeRow, GroupRow, MembershipRow, PersonRow

LIMITS = ("active", "visitor", "valid_from", "valid_until")  # these name nobody


def create(
    action: Action,
    *,
    consent_method: str,
    person_id: UUID | None = None,
    badges: Sequence[str] = (),
    groups: Collection[UUID] = (),
    **fields: Any,
) -> PersonRow:
    """`person_id` makes a repeat harmless: it returns the person whom the first call made."""
    if person_id and (person := action.session.get(PersonRow, person_id)):
        if person.external_id != fields["external_id"]:
            raise rows.KeyReused("another person")
        return person
    if person_id and action.was_deleted(person_id):
        raise rows.KeyReused("somebody who has been erased")
    joined = rows.get_all(action.session, GroupRow, groups)
    person = PersonRow(id=person_id or uuid4(), consent_method=consent_method, **fields)
    person.badges, person.groups = [BadgeRow(code=code) for code in sorted(set(badges))], joined
    _save(action.session, person)
    limits = {name: fields[name] for name in LIMITS if fields.get(name)}
    action.record(Event.PERSON_CREATED, person=person.id, groups=list(groups), **limits)
    return person


def update(
    action: Action,
    person_id: UUID,
    *,
    badges: Sequence[str] | None = None,
    groups: Collection[UUID] | None = None,
    **fields: Any,
) -> PersonRow:
    """A change of `external_id` needs the gallery's lock, as it blocks adding rows of theirs."""
    person = rows.get(action.session, PersonRow, person_id)
    _check_role(action.caller, person, fields)
    joined = person.groups if groups is None else rows.get_all(action.session, GroupRow, groups)
    held = {badge.code: badge for badge in person.badges}
    codes = set(held if badges is None else badges)
    for code in held.keys() - codes:
        action.revoke(BadgeRow, person_id, action.turn.secrets.digest(code))
    for group in set(person.groups) - set(joined):
        action.revoke(MembershipRow, person_id, group.id)

    facts: dict[str, Any] = {}
    if codes != held.keys():
        person.badges = [held.get(code) or BadgeRow(code=code) for code in sorted(codes)]
        facts.update(badges_added=len(codes - held.keys()), badges_revoked=len(held.keys() - codes))
    if set(joined) != set(person.groups):
        person.groups, facts["groups"] = joined, [group.id for group in joined]
    changed = rows.assign(person, fields)
    if limits := {name: changed[name] for name in LIMITS if name in changed}:
        if "valid_until" in limits:  # only an admin may erase, so only their date may lie back
            is_admin = action.caller.role is Role.ADMIN
            person.retained_from = None if is_admin else action.turn.now
        action.revoke(PersonRow, person_id, **limits, retained_from=person.retained_from)
    _save(action.session, person)
    if changed or facts:
        action.record(Event.PERSON_CHANGED, person=person_id, fields=[*changed], **limits, **facts)
    return person


def _check_role(caller: Caller, person: PersonRow, fields: dict[str, Any]) -> None:
    """Only an admin erases somebody or lifts a suspension, whether directly or not."""
    changed = {name for name, value in fields.items() if getattr(person, name) != value}
    if fields.get("active"):
        caller.require_admin("lift a suspension")
    if "visitor" in changed and fields["visitor"]:
        caller.require_admin("turn somebody into a visitor, because visitors are erased later")
    if not person.active and "external_id" in changed:
        caller.require_admin("change the id of somebody who is suspended")
    if not person.active and person.visitor and "valid_until" in changed:
        caller.require_admin("change when a suspended visitor is erased")


def claimed(
    connection: Driver,
    *,
    person_id: UUID | None = None,
    external_id: str | None = None,
    badge: str | None = None,
) -> UUID | None:
    """Whom the one given identifier names."""
    query = "SELECT person_id FROM badges WHERE code = %s"
    if not badge:
        query = f"SELECT id FROM people WHERE {'id' if person_id else 'external_id'} = %s"
    row = connection.execute(query, [badge or person_id or external_id]).fetchone()
    return row[0] if row else None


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
    whole = map(selectinload, (PersonRow.badges, PersonRow.samples, PersonRow.groups))
    found = list(session.scalars(query.options(*whole)))
    return found[:limit], len(found) > limit


def _save(session: Session, person: PersonRow) -> None:
    if person.valid_from and person.valid_until and person.valid_from >= person.valid_until:
        raise InvalidRequest("invalid_request", "valid_until: must be later than valid_from.")
    person.searchable = f"{person.name}\n{person.external_id}".casefold()
    rows.save(session, person)
