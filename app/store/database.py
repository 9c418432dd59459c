"""Connecting to Postgres, migrating it, and the locks that replicas share."""

from enum import IntEnum
from importlib.resources import files
from select import POLLIN, poll
from typing import Any

import psycopg
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, text
from sqlalchemy.orm import Session

from app.errors import SetupError
from app.store import halfvec

# With these timeouts, an unreachable database causes an error instead of a long wait.
CONNECTION = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}
LOCK_TIMEOUT = "10s"  # so that a request does not hang during a key rotation or a restore
# The database is unreachable, busy, full or read-only. The same request may work later.
FAULTS = (
    *(exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError),
    *(psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError),
)
LOCK_SPACE = 0x4C494E54  # "LINT": separates our advisory locks from those of other programs
_TAKE_LOCK = text(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, :lock)")
_DISABLE_LOCK_TIMEOUT = text("SET LOCAL lock_timeout = 0")


class Lock(IntEnum):
    SETUP = 1  # migrating, and making the first keys
    GALLERY = 2  # changing samples or templates; always take it before locking the site's row


def connect(url: str | URL) -> Engine:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError) as error:
        example = "postgresql://user:password@host/database"
        raise SetupError(f"LINTEL_DATABASE_URL must look like {example}.") from error
    engine = create_engine(
        address.set(drivername="postgresql+psycopg"),
        pool_size=10,
        pool_use_lifo=True,
        hide_parameters=True,  # keeps names and vectors out of logged errors
        connect_args=CONNECTION,
    )

    @event.listens_for(engine, "connect")
    def set_up(connection: psycopg.Connection[Any], _: object) -> None:
        connection.adapters.register_dumper(halfvec.Parameter, halfvec.ParameterDumper)
        connection.execute(f"SET lock_timeout = '{LOCK_TIMEOUT}'; SET jit = off")
        connection.commit()

    @event.listens_for(engine, "checkout")
    def discard_if_closed(connection: psycopg.Connection[Any], *_: object) -> None:
        """Postgres writes to an idle connection only to close it. A poll is faster than a ping."""
        poller = poll()
        poller.register(connection.pgconn.socket, POLLIN)
        if poller.poll(0):
            raise exc.DisconnectionError

    return engine


def take_lock(transaction: Session | Connection, lock: Lock) -> None:
    """Wait for the lock, and keep it until the transaction ends."""
    transaction.execute(_TAKE_LOCK, {"lock": int(lock)})


def disable_lock_timeout(transaction: Session | Connection) -> None:
    """Wait for locks without a time limit. Use it only when nobody is waiting at a door."""
    transaction.execute(_DISABLE_LOCK_TIMEOUT)


def upgrade(connection: Connection, to: str = "head") -> None:
    config = Config()
    config.set_main_option("script_location", str(files("lintel_migrations")).replace("%", "%%"))
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, to)
    except CommandError as error:
        raise SetupError(
            "A newer Lintel has written this data. Upgrade this installation."
        ) from error


def migrate(engine: Engine) -> None:
    try:
        with engine.begin() as connection:
            disable_lock_timeout(connection)
            take_lock(connection, Lock.SETUP)
            upgrade(connection)
    except exc.DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        raise SetupError(f"Lintel needs Postgres with pgvector 0.7 or later: {cause}") from error
