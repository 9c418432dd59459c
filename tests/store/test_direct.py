import psycopg
import pytest

from app.store import direct
from app.store.database import connect


@pytest.fixture
def engine(new_database):
    engine = connect(new_database())
    with direct.transaction(engine) as connection:
        connection.execute("CREATE TABLE numbers (n integer PRIMARY KEY)")
        connection.execute("INSERT INTO numbers VALUES (1)")
    yield engine
    engine.dispose()


@pytest.mark.parametrize(
    ("last", "error"),
    [
        (lambda _: 1 / 0, ZeroDivisionError),
        (
            lambda connection: connection.execute("INSERT INTO numbers VALUES (1)"),
            psycopg.IntegrityError,
        ),
        (
            lambda connection: connection.execute("SELECT pg_terminate_backend(pg_backend_pid())"),
            psycopg.OperationalError,
        ),
    ],
)
def test_a_transaction_that_fails_says_so_keeps_nothing_and_spoils_no_other(engine, last, error):
    def attempt():
        with direct.transaction(engine) as connection:
            connection.execute("INSERT INTO numbers VALUES (2)")
            last(connection)

    with pytest.raises(error):
        attempt()
    with engine.connect() as next_user:
        next_user.exec_driver_sql("INSERT INTO numbers VALUES (3)")  # and never committed
    assert direct.query_once(engine, "TABLE numbers") == [(1,)]


def test_a_snapshot_sees_one_moment_and_its_queries_stay_prepared(engine):
    for count in range(1, 9):
        with direct.snapshot(engine) as connection:
            before = connection.execute("SELECT count(*) FROM numbers").fetchone()
            direct.query_once(engine, "INSERT INTO numbers VALUES (%s) RETURNING n", count + 1)
            assert before == connection.execute("SELECT max(n) FROM numbers").fetchone() == (count,)
    prepared = direct.query_once(engine, "SELECT statement FROM pg_prepared_statements")
    assert ("SELECT max(n) FROM numbers",) in prepared
