"""The errors of the recognition feature."""

from app.errors import Forbidden, InvalidRequest
from app.services.access.schemas import DoorMode


class WrongMode(Forbidden):
    def __init__(self, mode: str) -> None:
        call = (
            "/v1/verify with a `badge`" if mode == DoorMode.BADGE_AND_BIOMETRIC else "/v1/identify"
        )
        super().__init__("wrong_mode", f"This door's mode is {mode}: call {call}.")


class BothModalitiesNeeded(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("both_needed", "This door needs a `palm` and a `periocular` photo.")
