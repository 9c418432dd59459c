"""The errors of the recognition feature."""

from app.errors import Conflict, Forbidden, InvalidRequest, NotFound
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


class BadgeNeeded(Forbidden):
    def __init__(self) -> None:
        super().__init__("wrong_mode", "This door's mode is badge_and_biometric: give a `badge`.")


class ModalityNeeded(InvalidRequest):
    def __init__(self) -> None:
        detail = "modality: an attempt at a `cropped` door takes one modality, and must name it."
        super().__init__("invalid_request", detail)


class AttemptNotFound(NotFound):
    def __init__(self) -> None:
        super().__init__(
            "attempt_not_found", "This door has no such open attempt. Start a new one."
        )


class FrameOvertaken(Conflict):
    def __init__(self) -> None:
        detail = "Another frame of this attempt was taken meanwhile. Send one frame at a time."
        super().__init__("frame_overtaken", detail)
