"""Connecting to Postgres, migrating it, and the locks that replicas share."""

from enum import IntEnum
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from app.errors import SetupError

CONNECT_TIMEOUT_S = 5
REQUEST_LOCK_TIMEOUT = "10s"
LOCK_SPACE = 0x4C494E54  # "LINT": keeps our advisory locks apart from other programs'


class Lock(IntEnum):
    SETUP = 1  # migrating, and making the first keys
    GALLERY = 2  # adding, erasing or re-embedding samples


def connect(url: str | URL) -> Engine:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError) as error:
        example = "postgresql://user:password@host/database"
        raise SetupError(f"LINTEL_DATABASE_URL must look like {example}.") from error
    return create_engine(
        address.set(drivername="postgresql+psycopg"),
        pool_size=10,
        pool_pre_ping=True,
        hide_parameters=True,  # or an error's log line would hold names and vectors
        connect_args={"connect_timeout": CONNECT_TIMEOUT_S},
    )


def hold(transaction: Session | Connection, lock: Lock) -> None:
    """Wait for the lock, and keep it until the transaction ends."""
    transaction.execute(select(func.pg_advisory_xact_lock(LOCK_SPACE, int(lock))))


def hold_gallery(session: Session) -> None:
    """For a request. Re-embedding holds this lock for long, so give up rather than hang."""
    session.execute(select(func.set_config("lock_timeout", REQUEST_LOCK_TIMEOUT, True)))
    hold(session, Lock.GALLERY)


def migrate(engine: Engine) -> None:
    config = Config()
    config.set_main_option("script_location", str(files("lintel_migrations")).replace("%", "%%"))
    try:
        with engine.begin() as connection:
            hold(connection, Lock.SETUP)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        raise SetupError(f"Lintel needs Postgres with pgvector 0.7 or later: {cause}") from error
    except CommandError as error:
        raise SetupError("A newer Lintel has used this database. Upgrade this one.") from error
