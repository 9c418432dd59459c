"""Creating or updating the person of one import entry, apart from their samples."""

from datetime import datetime
from typing import Any
from uuid import UUID

from app.services.people.errors import ErasedBefore, GroupNotFound, NameDiffers
from app.services.people.schemas import ImportEntry
from app.services.people.service import create_person, update_person
from app.services.transaction import Transaction
from app.store import doors, revocations
from app.store.tables import BadgeRow, MembershipRow, PersonRow


def create_from_entry(transaction: Transaction, entry: ImportEntry) -> PersonRow:
    groups = _group_ids(transaction, entry)
    id_hash = transaction.secrets.digest(entry.external_id)
    if revocations.is_revoked(transaction.session, PersonRow, other=id_hash):
        raise ErasedBefore("Somebody with this id")
    fields = entry.model_dump(exclude={"line", "consent", "groups", "photos"})
    return create_person(transaction, consent_method=entry.consent, groups=groups, **fields)


def update_from_entry(transaction: Transaction, person: PersonRow, entry: ImportEntry) -> bool:
    """Add badges and groups that were never revoked. Returns whether access was also limited."""
    entry_groups = _group_ids(transaction, entry)
    if entry.name not in (person.name, entry.external_id):  # a folder gives its id as the name
        raise NameDiffers

    def is_revoked(table: type[BadgeRow | MembershipRow], other: object) -> bool:
        return revocations.is_revoked(
            transaction.session, table, subject=person.id, other=str(other)
        )

    digest = transaction.secrets.digest
    badges = [badge.code for badge in person.badges]
    badges += [code for code in entry.badges if not is_revoked(BadgeRow, digest(code))]
    groups = [group.id for group in person.groups]
    groups += [group_id for group_id in entry_groups if not is_revoked(MembershipRow, group_id)]
    limits = _stricter_limits(entry, person, transaction.now)
    update_person(transaction, person.id, badges=badges, groups=groups, **limits)
    return bool(limits)


def _group_ids(transaction: Transaction, entry: ImportEntry) -> list[UUID]:
    ids = doors.group_ids_by_name(transaction.session, entry.groups)
    for name in entry.groups:
        if name not in ids:
            raise GroupNotFound(name)
    return list(ids.values())


def _stricter_limits(entry: ImportEntry, person: PersonRow, now: datetime) -> dict[str, Any]:
    """The entry's status and dates, where they allow less than the person's present ones."""
    limits: dict[str, Any] = {}
    if person.active and not entry.active:
        limits["active"] = False
    start = person.valid_from
    if entry.valid_from and entry.valid_from > max(now, start or now):
        start = limits["valid_from"] = entry.valid_from
    if entry.valid_until and (not person.valid_until or entry.valid_until < person.valid_until):
        limits["valid_until"] = entry.valid_until
        if start and start >= entry.valid_until and entry.valid_until <= now:
            limits["valid_from"] = None  # they left before their first day
    return limits
