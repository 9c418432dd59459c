"""The values that pass between the stages of recognition."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from app.biometrics.liveness.prompts import Prompt
from app.biometrics.matching.decision import Decision
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.ranking import Candidate
from app.biometrics.region import Modality
from app.runtime.photos import LocatedPhoto, Photo
from app.services.access.schemas import AccessReason
from app.store.people import PersonStatus

EXCUSED = "excused"


class Liveness(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_CHECKED = "not_checked"


@dataclass(frozen=True)
class LivenessResult:
    liveness: Liveness = Liveness.NOT_CHECKED
    cause: str | None = None  # for the log: why it failed, or EXCUSED


@dataclass(frozen=True)
class Claim:
    """Who somebody says they are. Exactly one field is set."""

    person_id: UUID | None = None
    external_id: str | None = None
    badge: str | None = None


@dataclass(frozen=True)
class RecognitionRequest:
    """With a claim it is a verification. Without one it is an identification."""

    photos: Sequence[Photo]
    claim: Claim | None = None
    matcher: Matcher = Matcher.COSINE
    top_k: int = 1


@dataclass(frozen=True)
class BiometricResult:
    """What the photos show, before anybody's status or any door's rules are considered."""

    photos: list[LocatedPhoto]
    decision: Decision
    matched_id: UUID | None
    risk: float | None  # of the match
    claimed_id: UUID | None  # None also for a claim to be somebody unknown
    ranking: list[Candidate[UUID]]
    copies_stored_region: bool  # see `replays.copies_stored_region`


@dataclass(frozen=True)
class Authorisation:
    decision: Decision  # a match becomes NO_MATCH if the person is suspended or the photo a replay
    person: PersonStatus | None  # only if the decision is MATCH
    access_reason: AccessReason | None  # only at a door
    recognised: PersonStatus | None  # whom the log names, even if they may not pass
    door_level: float | None = None  # the risk level that the door's budget allowed


@dataclass(frozen=True)
class RecognitionResult:
    decision: Decision
    person: PersonStatus | None
    access_reason: AccessReason | None  # only at a door
    candidates: list[tuple[PersonStatus, Candidate[UUID]]]
    risk_level: float
    photos: list[LocatedPhoto]
    liveness: Liveness = Liveness.NOT_CHECKED

    @property
    def at_door(self) -> bool:
        return self.access_reason is not None


@dataclass(frozen=True)
class AttemptRequest:
    modality: Modality | None
    badge: str | None
    after_verdict: bool


@dataclass(frozen=True)
class OpenAttempt:
    id: UUID
    prompt: Prompt
    advice: str | None
    present: bool
    expires_at: datetime


@dataclass
class EndedAttempt:
    frames: int  # taken before the last one
    request: RecognitionRequest
    liveness: LivenessResult
    result: BiometricResult | None  # None if it timed out
    abandoned_id: UUID | None  # whose face was asked to move before a palm was shown
