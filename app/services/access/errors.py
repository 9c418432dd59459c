"""The errors of the access feature."""

import math
from datetime import timedelta

from app.errors import Conflict, LintelError


class TooManyAttempts(LintelError):
    status = 429

    def __init__(self, wait: timedelta) -> None:
        self.retry_after_s = max(1, math.ceil(wait.total_seconds()))
        detail = f"Too many attempts have failed. Try again in {self.retry_after_s} s."
        super().__init__("too_many_attempts", detail)


class TimeZoneNotSet(Conflict):
    def __init__(self) -> None:
        super().__init__("time_zone_not_set", "Hours need the site's time_zone. Set that first.")
