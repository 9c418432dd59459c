"""A plain limit on how fast one door may send photos. It protects this replica's processors."""

import math
import time
from threading import Lock
from uuid import UUID

from app.errors import LintelError
from app.store.keys import DoorState

BURST_S = 5  # a door that has been quiet may send this many seconds' photos at once


class TooManyAttempts(LintelError):
    status = 429

    def __init__(self, wait_s: float) -> None:
        self.retry_after_s = math.ceil(wait_s)
        detail = f"This door sends photos too fast. Try again in {self.retry_after_s} s."
        super().__init__("too_many_attempts", detail)


class RateLimit:
    def __init__(self) -> None:
        self._lock = Lock()
        self._paid_until: dict[UUID, float] = {}  # when each door's photos so far are all due

    def admit(self, door: DoorState, photos: int = 1) -> None:
        """Raises TooManyAttempts if the door is over its rate. A refusal does not count."""
        with self._lock:
            now = time.monotonic()
            paid_until = max(now, self._paid_until.get(door.id, now))
            if (wait_s := paid_until - now - BURST_S) > 0:
                raise TooManyAttempts(wait_s)
            self._paid_until[door.id] = paid_until + photos / door.max_photos_per_s
