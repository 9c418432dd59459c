"""The values of the operations feature."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class RestoreResult:
    made_at: datetime  # of the backup
    reapplied: int | None  # later erasures and revocations; None for another site's backup


@dataclass(frozen=True)
class CheckResult:
    part: str
    is_ok: bool
    detail: str
    is_warning: bool = False  # it works as it was set up, but that is not safe
