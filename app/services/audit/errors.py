"""The errors of the audit feature."""

from app.errors import InvalidRequest


class BadHead(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("invalid_request", "head: give it exactly as it was shown.")


class NotDelivered(Exception):
    """A webhook's target did not accept the event. The job queue tries again."""
