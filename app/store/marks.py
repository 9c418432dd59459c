"""The marks of photos that were enrolled or presented."""

from collections.abc import Iterable
from uuid import UUID

from app.store.direct import Driver

# A photo that matched is kept under its person. One that did not could match later, after an
# enrolment or with another badge, so the latest of those are searched too.
_SEEN = """
    SELECT string_agg(mark, '') FROM (
        SELECT mark FROM marks WHERE person_id = %s UNION ALL
        (SELECT mark FROM marks WHERE person_id IS NULL ORDER BY person_id DESC, at DESC LIMIT 1000)
    ) AS seen"""
_ADD = """
    INSERT INTO marks (mark, person_id, enrolled) VALUES (%s, %s, %s)
    ON CONFLICT (mark) DO UPDATE SET person_id = coalesce(excluded.person_id, marks.person_id),
        enrolled = marks.enrolled OR excluded.enrolled, at = now()"""


def seen(connection: Driver, person_id: UUID | None) -> bytes:
    (row,) = connection.execute(_SEEN, [person_id], binary=True).fetchall()
    return bytes(row[0] or b"")


def add(
    connection: Driver, marks: Iterable[bytes], person_id: UUID | None, *, enrolled: bool
) -> None:
    for mark in marks:
        connection.execute(_ADD, [mark, person_id, enrolled])
