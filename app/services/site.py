"""One running installation: its database, key, models and settings."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from threading import Semaphore

from sqlalchemy import URL, Engine
from sqlalchemy.orm import Session, sessionmaker

from app.biometrics.locator import Locator
from app.biometrics.method import Runtime
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality, Region
from app.biometrics.tensors import choose_device, tune_process
from app.services.pipelines import Pipelines
from app.settings import Settings
from app.store import database
from app.store.embedded import embedded_postgres
from app.store.gallery import Gallery
from app.store.site_key import open_vault

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photo:
    modality: Modality
    data: bytes
    cropped: bool


class Site:
    def __init__(self, settings: Settings, engine: Engine, runtime: Runtime) -> None:
        self.settings, self.device = settings, runtime.device
        self._sessions = sessionmaker(engine, expire_on_commit=False)
        self._snapshots = sessionmaker(engine.execution_options(isolation_level="REPEATABLE READ"))
        with self.transaction() as session:
            self.vault = open_vault(session, settings)
        self.pipelines = Pipelines(self.vault, runtime)
        self._locate = Locator(settings.model_dir)
        self._cores = Semaphore(settings.workers)  # also bounds the memory that photos take

    def transaction(self) -> AbstractContextManager[Session]:
        """Commits on leaving, unless something was raised."""
        return self._sessions.begin()

    def snapshot(self) -> Session:
        """For reading: all its queries see the same moment."""
        return self._snapshots()

    def gallery(self, session: Session, version: str) -> Gallery:
        return Gallery(session, self.vault, version)

    def locate(self, photos: Sequence[Photo]) -> list[tuple[Modality, Region]]:
        """Raise for the first unusable photo, saying which one it is."""
        regions: list[tuple[Modality, Region]] = []
        with self._cores:
            for photo in photos:
                try:
                    region = self._locate(photo.data, photo.modality, cropped=photo.cropped)
                except UnusablePhoto as refusal:
                    index = sum(modality is photo.modality for modality, _ in regions)
                    refusal.extras.update(field=photo.modality, index=index)
                    raise
                regions.append((photo.modality, region))
        return regions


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
def open_site(settings: Settings, *, refit: bool = False) -> Iterator[Site]:
    """Bring the gallery to the configured methods, and yield the site with its models warm."""
    runtime = Runtime(choose_device(settings.device), settings.model_dir)
    tune_process()
    log.info("Features are computed on %s", runtime.device)
    methods = {Modality.PALM: settings.palm_method, Modality.PERIOCULAR: settings.periocular_method}
    with open_database(settings) as engine:
        site = Site(settings, engine, runtime)
        for modality, method in methods.items():
            with site.transaction() as session:
                site.pipelines.activate(session, modality, method, refit=refit)
        yield site
