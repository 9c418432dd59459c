"""The hashes of photos that were enrolled or shown, by which a replay is recognised."""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.store.direct import Driver
from app.store.tables import PhotoHashRow

# A photo that matched is stored under its person. One that did not match could match later, after
# an enrolment or with another badge, so the latest of those are read too.
_TO_CHECK = """
    SELECT string_agg(mark, '') FROM (
        SELECT mark FROM marks WHERE person_id = %s UNION ALL
        (SELECT mark FROM marks WHERE person_id IS NULL ORDER BY person_id DESC, at DESC LIMIT 1000)
    ) AS seen"""
_ADD = """
    INSERT INTO marks (mark, person_id, enrolled) VALUES (%s, %s, %s)
    ON CONFLICT (mark) DO UPDATE SET person_id = coalesce(excluded.person_id, marks.person_id),
        enrolled = marks.enrolled OR excluded.enrolled, at = now()"""


def of_person_or_unmatched(connection: Driver, person_id: UUID | None) -> bytes:
    """The hashes, joined end to end."""
    (row,) = connection.execute(_TO_CHECK, [person_id], binary=True).fetchall()
    return bytes(row[0] or b"")


def add(
    connection: Driver, hashes: Iterable[bytes], person_id: UUID | None, *, enrolled: bool
) -> None:
    for photo_hash in hashes:
        connection.execute(_ADD, [photo_hash, person_id, enrolled])


def delete_of_person(session: Session, person_id: UUID) -> None:
    session.execute(delete(PhotoHashRow).filter_by(person_id=person_id))


def delete_unenrolled(session: Session, before: datetime) -> None:
    session.execute(delete(PhotoHashRow).where(~PhotoHashRow.enrolled, PhotoHashRow.at < before))


def delete_unmatched(session: Session, before: datetime) -> None:
    session.execute(delete(PhotoHashRow).filter_by(person_id=None).where(PhotoHashRow.at < before))
