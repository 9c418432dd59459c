"""Creating and changing people."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID, uuid4

from app.errors import InvalidRequest
from app.services.callers import Caller, Role
from app.services.errors import IdempotencyKeyReused
from app.services.event_types import EventType
from app.services.transaction import Transaction
from app.store import revocations, rows
from app.store.sessions import Session
from app.store.tables import BadgeRow, GroupRow, MembershipRow, PersonRow

# The fields that limit access. They identify nobody, so events may hold their values.
LIMITS = ("active", "visitor", "valid_from", "valid_until", "liveness_excused")


def create_person(
    transaction: Transaction,
    *,
    consent_method: str,
    person_id: UUID | None = None,
    badges: Sequence[str] = (),
    groups: Collection[UUID] = (),
    **fields: Any,
) -> PersonRow:
    """A retry with the same `person_id` returns the person whom the first call created."""
    session = transaction.session
    if person := rows.find(session, PersonRow, person_id):
        if person.external_id != fields["external_id"]:
            raise IdempotencyKeyReused("another person")
        return person
    if person_id and revocations.mention(session, person_id):
        raise IdempotencyKeyReused("somebody who has been erased")
    group_rows = rows.get_all(session, GroupRow, groups)
    person = PersonRow(id=person_id or uuid4(), consent_method=consent_method, **fields)
    person.badges, person.groups = [BadgeRow(code=code) for code in sorted(set(badges))], group_rows
    _save(session, person)
    limits = {name: fields[name] for name in LIMITS if fields.get(name)}
    transaction.record(EventType.PERSON_CREATED, person=person.id, groups=list(groups), **limits)
    return person


def update_person(
    transaction: Transaction,
    person_id: UUID,
    *,
    badges: Sequence[str] | None = None,
    groups: Collection[UUID] | None = None,
    **fields: Any,
) -> PersonRow:
    """`badges` and `groups` replace the person's own.

    A change of `external_id` needs the gallery's lock. Postgres makes that change wait for a
    running enrolment of the person, and the two could otherwise deadlock.
    """
    person = rows.get(transaction.session, PersonRow, person_id)
    _check_role(transaction.caller, person, fields)
    data: dict[str, Any] = {}
    if groups is not None:
        data |= _replace_groups(transaction, person, groups)
    if badges is not None:
        data |= _replace_badges(transaction, person, set(badges))
    changed = rows.assign(person, fields)
    if limits := {name: changed[name] for name in LIMITS if name in changed}:
        if "valid_until" in limits:
            # A date long past would have a visitor erased at once, which only an admin may do.
            is_admin = transaction.caller.role is Role.ADMIN
            person.retained_from = None if is_admin else transaction.now
        transaction.note_revocation(
            PersonRow, person_id, **limits, retained_from=person.retained_from
        )
    _save(transaction.session, person)
    if changed or data:
        transaction.record(
            EventType.PERSON_CHANGED, person=person_id, fields=[*changed], **limits, **data
        )
    return person


def _check_role(caller: Caller, person: PersonRow, fields: dict[str, Any]) -> None:
    """Refuse changes by which an enroller could erase somebody, or lift a suspension."""
    changed = {name for name, value in fields.items() if getattr(person, name) != value}
    if fields.get("active"):
        caller.require_admin("lift a suspension")
    if "visitor" in changed and fields["visitor"]:
        caller.require_admin("turn somebody into a visitor, because visitors are erased later")
    if "liveness_excused" in changed and fields["liveness_excused"]:
        caller.require_admin("excuse somebody from the movements")
    if not person.active and "external_id" in changed:
        caller.require_admin("change the id of somebody who is suspended")
    if not person.active and person.visitor and "valid_until" in changed:
        caller.require_admin("change when a suspended visitor is erased")


def _replace_groups(
    transaction: Transaction, person: PersonRow, group_ids: Collection[UUID]
) -> dict[str, Any]:
    """Returns the data for the event, which is empty if nothing changed."""
    groups = rows.get_all(transaction.session, GroupRow, group_ids)
    if set(groups) == set(person.groups):
        return {}
    for left in set(person.groups) - set(groups):
        transaction.note_revocation(MembershipRow, person.id, left.id)
    person.groups = groups
    return {"groups": [group.id for group in groups]}


def _replace_badges(transaction: Transaction, person: PersonRow, codes: set[str]) -> dict[str, Any]:
    """Returns the data for the event, which is empty if nothing changed."""
    held = {badge.code: badge for badge in person.badges}
    if codes == held.keys():
        return {}
    for revoked in held.keys() - codes:
        transaction.note_revocation(BadgeRow, person.id, transaction.secrets.digest(revoked))
    person.badges = [held.get(code) or BadgeRow(code=code) for code in sorted(codes)]
    return {"badges_added": len(codes - held.keys()), "badges_revoked": len(held.keys() - codes)}


def _save(session: Session, person: PersonRow) -> None:
    if person.valid_from and person.valid_until and person.valid_from >= person.valid_until:
        raise InvalidRequest("invalid_request", "valid_until: must be later than valid_from.")
    person.searchable = f"{person.name}\n{person.external_id}".casefold()
    rows.save(session, person)
