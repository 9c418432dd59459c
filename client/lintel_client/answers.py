"""The types of the server's responses. Times are ISO 8601 text. A newer server may add fields."""

from typing import Literal, NotRequired, TypedDict

Mode = Literal["identify", "badge_and_biometric", "both_modalities"]
Modality = Literal["palm", "periocular"]
LivenessMode = Literal["challenge", "off"]
Liveness = Literal["passed", "failed", "not_checked"]


class Named(TypedDict):
    id: str
    name: str


class Sample(TypedDict):
    id: str
    modality: Modality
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
    liveness_excused: bool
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
    liveness: Liveness
    access: NotRequired[Literal["granted", "denied"]]  # only for a door's key
    access_reason: NotRequired[str]


class Identification(Verification):
    candidates: list[Candidate]


class Advice(TypedDict):
    code: str
    detail: str


class Guidance(TypedDict):
    """What an open attempt asks of the person."""

    state: Literal["open"]
    prompt: str
    advice: Advice | None
    present: bool  # the server is following somebody, so frames must not pause


class Attempt(Guidance):
    id: str
    expires_at: str


class Verdict(TypedDict):
    """The end of an attempt. Open the door only if `access` is `granted`."""

    state: Literal["done"]
    decision: Literal["match", "no_match", "ambiguous"]
    person: PersonSummary | None
    access: Literal["granted", "denied"]
    access_reason: str
    liveness: Liveness
    advice: Advice | None


class OwnDoor(Named):
    """What a reader may know about its door."""

    mode: Mode
    liveness: LivenessMode
    cropped: bool
    mirrored: bool


class PairingCode(TypedDict):
    code: str
    expires_at: str


class Pairing(TypedDict):
    door: OwnDoor
    key: str


class Door(OwnDoor):
    everyone: bool
    risk_per_attempt: float
    risk_per_hour: float
    risk_level: float
    tightened: bool
    last_seen_at: str | None
    key: NotRequired[str]  # only when the door is created
