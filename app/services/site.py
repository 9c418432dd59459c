"""One installation: its database, key and settings."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from secrets import token_bytes

from sqlalchemy import URL, Engine, select
from sqlalchemy.orm import Session, sessionmaker

from app.biometrics.replay import PHOTO_HASH_BYTES
from app.errors import SetupError
from app.services.action import Action, Event, Journal
from app.services.callers import SHELL, Caller, Role
from app.settings import Settings
from app.store import database, direct, marks
from app.store.database import Lock, be_patient, hold
from app.store.embedded import embedded_postgres
from app.store.site_key import Keyring, Secrets
from app.store.tables import SiteRow


class Site:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self.settings, self.engine, self.keyring = settings, engine, Keyring(settings)
        self._snapshots = sessionmaker(
            engine.execution_options(isolation_level="REPEATABLE READ"), expire_on_commit=False
        )
        self._sessions = sessionmaker(engine, expire_on_commit=False)

    def snapshot(self) -> AbstractContextManager[Session]:
        """For reading: all its queries see the same moment."""
        return self._snapshots.begin()  # on a rollback, psycopg would forget its prepared queries

    def transaction(self) -> AbstractContextManager[Session]:
        """Commits on leaving, unless something was raised."""
        return self._sessions.begin()

    @contextmanager
    def action(
        self, caller: Caller = SHELL, *, gallery: bool = False, long: bool = False
    ) -> Iterator[Action]:
        """A change, with its events.

        One that touches samples, templates or sealed values locks the `gallery` first. Each then
        takes its turn at once, which rules out deadlocks. A `long` one takes it only when it
        records, and until then must touch no row that a door's decision does.
        """
        with self.transaction() as session:
            if caller is SHELL:
                be_patient(session)
            if gallery:
                hold(session, Lock.GALLERY)
            action = Action(session, self.keyring, caller)
            if not long:
                _ = action.turn
            yield action

    @contextmanager
    def journal(self, caller: Caller) -> Iterator[Journal]:
        """An action without the ORM, which takes its turn at once."""
        with direct.transaction(self.engine) as connection:
            journal = Journal(connection, self.keyring, caller)
            _ = journal.turn
            yield journal

    def rehearse(self) -> None:
        """Raise if a decision could not be written now, as on a full disk. Nothing is kept."""
        with self.action(Caller(Role.DOOR)) as action:
            marks.add(action.connection, [token_bytes(PHOTO_HASH_BYTES)], None, enrolled=False)
            action.record(Event.PHOTO_REFUSED, outcome="rehearsal", room="." * 400)
            action.session.rollback()

    def secrets(self, session: Session) -> Secrets:
        query = select(SiteRow.key_fingerprint, SiteRow.secrets)
        if not ((row := session.execute(query).first()) and row.secrets):
            raise SetupError("This database holds no site yet. Run `lintel serve`.")
        return self.keyring.unlock(row.key_fingerprint, row.secrets)


@contextmanager
def open_database(settings: Settings) -> Iterator[Engine]:
    """The configured Postgres or else the embedded one, migrated."""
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


@contextmanager
def open_site(settings: Settings) -> Iterator[Site]:
    with open_database(settings) as engine:
        site = Site(settings, engine)
        with site.transaction() as session:
            site.keyring.open(session)
        yield site
