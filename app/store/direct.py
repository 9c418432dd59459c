"""Using pooled connections directly through psycopg, for speed when somebody waits at a door."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import psycopg
from sqlalchemy import Engine
from sqlalchemy.orm import Session

Driver = psycopg.Connection[Any]


def driver(session: Session) -> Driver:
    """The session's own connection, in its transaction."""
    return cast(Driver, session.connection().connection.driver_connection)


def query_once(engine: Engine, query: str, *values: object) -> list[tuple[Any, ...]]:
    """Run one query outside a transaction, which saves two round trips."""
    with _pooled_connection(engine) as connection:
        return connection.execute(query, values, binary=True).fetchall()


@contextmanager
def snapshot(engine: Engine) -> Iterator[Driver]:
    """A read-only transaction in which all queries see the same state of the database."""
    with _pooled_connection(engine) as connection:
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield connection
        connection.commit()  # on a rollback, psycopg would forget its prepared queries


@contextmanager
def transaction(engine: Engine) -> Iterator[Driver]:
    """Only a fetch waits for Postgres, so a failed write may not raise until the commit."""
    with _pooled_connection(engine) as connection, connection.pipeline():
        connection.execute("BEGIN")
        yield connection
        connection.execute("COMMIT")


@contextmanager
def _pooled_connection(engine: Engine) -> Iterator[Driver]:
    with closing(engine.raw_connection()) as pooled:
        connection = cast(Driver, pooled.driver_connection)
        connection.autocommit = True
        try:
            yield connection
        finally:
            try:
                connection.rollback()
                connection.autocommit = False
            except psycopg.Error:
                pooled.invalidate()
