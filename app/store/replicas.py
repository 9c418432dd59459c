"""Postgres read replicas, which run searches instead of the primary while they are up to date."""

import itertools
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from app.settings import Settings
from app.store import database
from app.store.direct import Driver, snapshot

log = logging.getLogger(__name__)

REST_S = 30  # how long a replica is skipped after it fails


class Replicas:
    def __init__(self, settings: Settings) -> None:
        urls = settings.read_database_urls.get_secret_value() if settings.read_database_urls else ""
        self._engines = [database.connect(url) for url in urls.split()]
        self._round_robin, self._skip_until = itertools.count(), [0.0] * len(self._engines)

    @contextmanager
    def next_current(self, is_current: Callable[[Driver], bool]) -> Iterator[Driver | None]:
        """The next replica's snapshot, or None if it is unreachable or out of date."""
        index = next(self._round_robin) % max(1, len(self._engines))
        if not self._engines or time.monotonic() < self._skip_until[index]:
            yield None
            return
        with ExitStack() as stack:
            try:
                with ExitStack() as trial_stack:
                    replica = trial_stack.enter_context(snapshot(self._engines[index]))
                    usable = replica if is_current(replica) else None
                    stack.push(trial_stack.pop_all())
            except database.FAULTS:
                log.warning("Read replica %d did not answer; using the primary instead", index + 1)
                self._skip_until[index], usable = time.monotonic() + REST_S, None
            yield usable

    def close(self) -> None:
        for engine in self._engines:
            engine.dispose()
