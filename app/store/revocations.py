"""The record of what was taken away, so that no restore, import or retry brings it back."""

from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

from app.store.direct import driver
from app.store.site_key import Secrets
from app.store.tables import BadgeRow, Base, PersonRow, RevocationRow


def add(
    session: Session, seq: int, table: type[Base], subject: UUID, other: object, changes: Any
) -> None:
    row = RevocationRow(seq=seq, kind=table.__tablename__, subject=subject)
    row.other, row.changes = str(other) if other else None, to_jsonable_python(changes) or None
    session.add(row)


def is_revoked(session: Session, table: type[Base], **equal: object) -> bool:
    """`equal` gives the `subject`, the `other` or both, as `Transaction.note_revocation` did."""
    conditions = " AND ".join(f"{column} = %s" for column in equal)
    query = f"SELECT FROM revocations WHERE kind = %s AND {conditions} LIMIT 1"
    return driver(session).execute(query, [table.__tablename__, *equal.values()]).rowcount > 0


def mention(session: Session, subject: UUID) -> bool:
    """Whether any is about this id. If no row has the id now, that means it was deleted."""
    return bool(session.scalar(select(exists().where(RevocationRow.subject == subject))))


def delete_about(session: Session, subject: UUID) -> None:
    session.execute(delete(RevocationRow).filter_by(subject=subject))


def apply_again(session: Session, secrets: Secrets, revocation: RevocationRow) -> None:
    """Repeat the deletion or the change on tables that were restored from a backup."""
    table = Base.metadata.tables[revocation.kind]
    subject, other = revocation.subject, revocation.other
    target: list[ColumnElement[bool]]
    if table is BadgeRow.__table__:  # `other` is a keyed hash of the badge's code
        codes = session.scalars(select(BadgeRow.code).filter_by(person_id=subject))
        target = [BadgeRow.code.in_([code for code in codes if secrets.digest(code) == other])]
    else:
        first, *second = table.primary_key
        target = [first == subject, *(column == UUID(other) for column in second)]
    statement = update(table).values(revocation.changes) if revocation.changes else delete(table)
    session.execute(statement.where(*target))
    if table is PersonRow.__table__ and not revocation.changes:
        # An erasure also removes the revocations of that person's badges and memberships.
        theirs = RevocationRow.subject == subject, RevocationRow.kind != revocation.kind
        session.execute(delete(RevocationRow).where(*theirs))
