"""A bounded priority queue of photos that wait for a CPU core. Doors go first."""

import heapq
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from threading import Event, Lock

from app.errors import LintelError
from app.stopwatch import stage


class Priority(IntEnum):
    RECOGNITION = 0
    ENROLMENT = 1
    BACKGROUND = 2


class Overloaded(LintelError):
    status, retry_after_s = 503, 1

    def __init__(self) -> None:
        super().__init__("overloaded", "Too many photos are waiting. Try again in a moment.")


class PhotoQueue:
    """Limits how many photos are processed at once, and so the memory that decoded photos use."""

    def __init__(self, count: int, queue: int) -> None:
        self.capacity, self._free_slots, self._limit = count + queue, count, queue
        self._lock, self._arrivals = Lock(), itertools.count()
        self._queue: list[tuple[Priority, int, Event]] = []

    @property
    def waiting(self) -> int:
        return len(self._queue)

    @contextmanager
    def slot(self, priority: Priority) -> Iterator[None]:
        """Wait for a slot. Enrolments may fill half the queue. Background work is never refused."""
        limits = {Priority.RECOGNITION: self._limit, Priority.ENROLMENT: self._limit // 2}
        ready = None
        with self._lock:
            if self._free_slots:
                self._free_slots -= 1
            elif priority in limits and self.waiting >= limits[priority]:
                raise Overloaded
            else:
                heapq.heappush(self._queue, (priority, next(self._arrivals), ready := Event()))
        if ready:
            with stage("queue"):
                ready.wait()
        try:
            yield
        finally:
            with self._lock:
                if self._queue:
                    heapq.heappop(self._queue)[2].set()
                else:
                    self._free_slots += 1
