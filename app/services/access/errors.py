"""The errors of the access feature."""

from app.errors import Conflict, InvalidRequest


class CroppedNeedsLivenessOff(InvalidRequest):
    def __init__(self) -> None:
        detail = (
            "liveness: a `cropped` door cannot check movements, so a picture can open it. "
            "To accept that, set `liveness` to `off`."
        )
        super().__init__("invalid_request", detail)


class TimeZoneNotSet(Conflict):
    def __init__(self) -> None:
        super().__init__("time_zone_not_set", "Hours need the site's time_zone. Set that first.")
