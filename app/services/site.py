"""One installation: its settings, database, encryption key and models."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from app.errors import SetupError
from app.runtime.rate_limit import RateLimit
from app.services.callers import SYSTEM, Caller
from app.services.transaction import EventTransaction, Transaction
from app.settings import Settings
from app.store import direct
from app.store import site as site_store
from app.store.database import Lock, disable_lock_timeout, take_lock
from app.store.sessions import Engine, Session, Sessions, open_database
from app.store.site_key import Keyring, Secrets

if TYPE_CHECKING:
    from app.runtime.models import Models


class Site:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self.settings, self.engine, self.keyring = settings, engine, Keyring(settings)
        self._sessions = Sessions(engine)
        self.rate_limit = RateLimit()

    @cached_property
    def models(self) -> Models:
        """Loaded on first use, because that takes seconds and many commands need no model."""
        from app.runtime.models import Models

        return Models(self.settings, self.engine, self.keyring)

    def snapshot(self) -> AbstractContextManager[Session]:
        """For reading. All its queries see the data of the same moment."""
        return self._sessions.snapshot()

    def unlogged_transaction(self) -> AbstractContextManager[Session]:
        """For housekeeping writes that need no event."""
        return self._sessions.write()

    @contextmanager
    def transaction(
        self, caller: Caller = SYSTEM, *, lock_gallery: bool = False, lock_site_late: bool = False
    ) -> Iterator[Transaction]:
        """For a change and its events. It commits when the block ends, unless the block raises.

        A change to samples, templates or encrypted values needs `lock_gallery`. The site's row is
        locked next. That fixed order prevents deadlocks.

        Doors wait while the site's row is locked. So slow work sets `lock_site_late`, which puts
        that lock off until the first event. Until then it must not write what a decision writes.
        """
        with self._sessions.write() as session:
            if caller is SYSTEM:
                disable_lock_timeout(session)
            if lock_gallery:
                take_lock(session, Lock.GALLERY)
            transaction = Transaction(session, self.keyring, caller)
            if not lock_site_late:
                transaction.lock_site()
            yield transaction

    @contextmanager
    def event_transaction(self, caller: Caller) -> Iterator[EventTransaction]:
        """A quicker transaction, without the ORM, for the decisions that people wait for."""
        with direct.transaction(self.engine) as connection:
            transaction = EventTransaction(connection, self.keyring, caller)
            transaction.lock_site()
            yield transaction

    def secrets(self, session: Session) -> Secrets:
        if not (encrypted := site_store.encrypted_secrets(session)):
            raise SetupError("This database holds no site yet. Run `lintel serve`.")
        return self.keyring.unlock(*encrypted)

    def close(self) -> None:
        if "models" in vars(self):
            self.models.close()


@contextmanager
def open_site(settings: Settings) -> Iterator[Site]:
    with open_database(settings) as engine, closing(Site(settings, engine)) as site:
        with site.unlogged_transaction() as session:
            site.keyring.open(session)
        yield site
