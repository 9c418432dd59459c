"""Errors that several features raise."""

from app.errors import InvalidRequest


class IdempotencyKeyReused(InvalidRequest):
    def __init__(self, created: str) -> None:
        detail = f"That Idempotency-Key created {created}. Use a new one for each new request."
        super().__init__("idempotency_key_reused", detail)
