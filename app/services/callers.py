"""Who is making a request: a key's role and, for a door's key, its door."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from app.errors import Forbidden
from app.store.keys import DoorState


class Role(StrEnum):
    ADMIN = "admin"
    ENROLLER = "enroller"
    AUDITOR = "auditor"
    DOOR = "door"


@dataclass(frozen=True)
class Caller:
    role: Role
    key_id: UUID | None = None
    name: str = ""
    door: DoorState | None = None

    def require(self, *roles: Role) -> None:
        if self.role not in roles:
            detail = (
                f"This call needs a key with the role {' or '.join(roles)}. Yours has {self.role}."
            )
            raise Forbidden("forbidden", detail)

    def require_admin(self, task: str) -> None:
        if self.role is not Role.ADMIN:
            raise Forbidden("forbidden", f"Only an admin can {task}.")


SYSTEM = Caller(Role.ADMIN)  # the server itself, or somebody at its command line
