"""Database sessions, and opening the database that a site's settings name."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from sqlalchemy import URL, Engine
from sqlalchemy.orm import Session, sessionmaker

from app.settings import Settings
from app.store import database
from app.store.embedded import embedded_postgres

__all__ = ["Engine", "Session", "Sessions", "open_database"]


class Sessions:
    """Each session commits when its block ends, unless the block raises."""

    def __init__(self, engine: Engine) -> None:
        repeatable = engine.execution_options(isolation_level="REPEATABLE READ")
        self._snapshots = sessionmaker(repeatable, expire_on_commit=False)
        self._writers = sessionmaker(engine, expire_on_commit=False)

    def snapshot(self) -> AbstractContextManager[Session]:
        """For reading. All its queries see the data of the same moment."""
        return self._snapshots.begin()  # a rollback would make psycopg drop its prepared queries

    def write(self) -> AbstractContextManager[Session]:
        return self._writers.begin()


@contextmanager
def open_database(settings: Settings) -> Iterator[Engine]:
    """The configured Postgres, or else the embedded one. It is migrated first."""
    given = settings.database_url
    server: AbstractContextManager[str | URL] = (
        nullcontext(given.get_secret_value()) if given else embedded_postgres(settings.data_dir)
    )
    with server as url:
        engine = database.connect(url)
        try:
            database.migrate(engine)
            yield engine
        finally:
            engine.dispose()
