"""The types of the server's responses. Times are ISO 8601 text. A newer server may add fields."""

from typing import Literal, NotRequired, TypedDict

Mode = Literal["identify", "badge_and_biometric", "both_modalities"]


class Named(TypedDict):
    id: str
    name: str


class Sample(TypedDict):
    id: str
    modality: Literal["palm", "periocular"]
    hand: Literal["left", "right"] | None
    created_at: str


class PersonSummary(Named):
    external_id: str
    active: bool


class Person(PersonSummary):
    badges: list[str]
    groups: list[Named]
    samples: list[Sample]
    visitor: bool
    valid_from: str | None
    valid_until: str | None
    etag: str


class Candidate(TypedDict):
    person: PersonSummary
    score: float
    similarity: float
    risk: float
    extrapolated: bool


class Verification(TypedDict):
    decision: Literal["match", "no_match", "ambiguous"]
    person: PersonSummary | None
    liveness: str
    access: NotRequired[Literal["granted", "denied"]]  # only for a door's key
    access_reason: NotRequired[str]


class Identification(Verification):
    candidates: list[Candidate]


class Door(Named):
    mode: Mode
    everyone: bool
    risk_per_attempt: float
    risk_per_hour: float
    last_seen_at: str | None
    key: NotRequired[str]  # only when the door is created
