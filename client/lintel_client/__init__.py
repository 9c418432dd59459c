"""A small typed client for Lintel's HTTP API."""

from lintel_client.client import Lintel, Photo
from lintel_client.errors import (
    Conflict,
    LintelError,
    NotAllowed,
    NotFound,
    TooManyAttempts,
    Unavailable,
    UnusablePhoto,
)

__all__ = [
    "Conflict",
    "Lintel",
    "LintelError",
    "NotAllowed",
    "NotFound",
    "Photo",
    "TooManyAttempts",
    "Unavailable",
    "UnusablePhoto",
]
