"""Who is asking: a key's role, and its door."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from app.errors import Forbidden


class Role(StrEnum):
    ADMIN = "admin"
    ENROLLER = "enroller"
    AUDITOR = "auditor"
    DOOR = "door"


class Mode(StrEnum):
    IDENTIFY = "identify"
    BADGE_AND_BIOMETRIC = "badge_and_biometric"
    BOTH_MODALITIES = "both_modalities"


@dataclass(frozen=True)
class Door:
    """A door's row, as it stood when its request came in."""

    id: UUID
    name: str
    mode: str
    everyone: bool
    risk: float | None
    cropped: bool
    mirrored: bool
    matcher: str
    rankings: bool
    max_failures: int
    slowed_interval_s: int
    max_claim_failures: int
    failures: list[datetime]
    last_try_at: datetime | None
    now: datetime  # by the database's clock, which all replicas share


@dataclass(frozen=True)
class Caller:
    role: Role
    key_id: UUID | None = None
    name: str = ""
    door: Door | None = None

    def require(self, *roles: Role) -> None:
        if self.role not in roles:
            detail = f"This needs the key of: {', '.join(roles)}. Yours is for: {self.role}."
            raise Forbidden("forbidden", detail)

    def require_admin(self, task: str) -> None:
        if self.role is not Role.ADMIN:
            raise Forbidden("forbidden", f"Only an admin can {task}.")


SHELL = Caller(Role.ADMIN)  # the server itself, or somebody at its command line
