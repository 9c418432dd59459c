"""A small typed client for Lintel's HTTP API."""

from lintel_client.answers import Guidance, Modality, Verdict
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
    "Guidance",
    "Lintel",
    "LintelError",
    "Modality",
    "NotAllowed",
    "NotFound",
    "Photo",
    "TooManyAttempts",
    "Unavailable",
    "UnusablePhoto",
    "Verdict",
]
