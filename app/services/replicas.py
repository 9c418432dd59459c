"""Postgres read replicas, which take searches off the primary while they are up to date."""

import itertools
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from app.services.site import snapshots
from app.settings import Settings
from app.store import database

log = logging.getLogger(__name__)

REST_S = 30  # how long a replica that failed is left alone


class Replicas:
    def __init__(self, settings: Settings) -> None:
        urls = settings.read_database_urls.get_secret_value() if settings.read_database_urls else ""
        self._engines = [database.connect(url) for url in urls.split()]
        self._snapshots = [snapshots(engine) for engine in self._engines]
        self._turns, self._resting_until = itertools.count(), [0.0] * len(self._engines)

    @contextmanager
    def matching(self, is_current: Callable[[Session], bool]) -> Iterator[Session | None]:
        """The next replica's snapshot, or None if it is away or behind."""
        number = next(self._turns) % max(1, len(self._engines))
        if not self._engines or time.monotonic() < self._resting_until[number]:
            yield None
            return
        with self._snapshots[number]() as session:
            try:
                usable = is_current(session)
            except database.FAULTS:
                log.warning("Read replica %d did not answer; the primary stands in", number + 1)
                self._resting_until[number], usable = time.monotonic() + REST_S, False
                session.rollback()
            yield session if usable else None

    def close(self) -> None:
        for engine in self._engines:
            engine.dispose()
