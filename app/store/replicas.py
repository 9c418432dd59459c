"""Postgres read replicas, which take searches off the primary while they are up to date."""

import itertools
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from app.settings import Settings
from app.store import database
from app.store.direct import Driver, snapshot

log = logging.getLogger(__name__)

REST_S = 30  # how long a replica that failed is left alone


class Replicas:
    def __init__(self, settings: Settings) -> None:
        urls = settings.read_database_urls.get_secret_value() if settings.read_database_urls else ""
        self._engines = [database.connect(url) for url in urls.split()]
        self._turns, self._resting_until = itertools.count(), [0.0] * len(self._engines)

    @contextmanager
    def next_current(self, is_current: Callable[[Driver], bool]) -> Iterator[Driver | None]:
        """The next replica's snapshot, or None if it is away or behind."""
        number = next(self._turns) % max(1, len(self._engines))
        if not self._engines or time.monotonic() < self._resting_until[number]:
            yield None
            return
        with ExitStack() as kept:
            try:
                with ExitStack() as tried:
                    replica = tried.enter_context(snapshot(self._engines[number]))
                    usable = replica if is_current(replica) else None
                    kept.push(tried.pop_all())
            except database.FAULTS:
                log.warning("Read replica %d did not answer; the primary stands in", number + 1)
                self._resting_until[number], usable = time.monotonic() + REST_S, None
            yield usable

    def close(self) -> None:
        for engine in self._engines:
            engine.dispose()
