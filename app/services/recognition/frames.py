"""Processing one frame of an attempt, up to its match. This may run in a worker process."""

from datetime import UTC, datetime, timedelta
from random import SystemRandom
from uuid import UUID

from app.biometrics.image import Pixels
from app.biometrics.liveness.attempt import Attempt, Status
from app.biometrics.liveness.capture import Capture, Sensor
from app.biometrics.liveness.challenge import rationed_odds
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.search import Probe
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality
from app.runtime.models import Models
from app.runtime.photos import LocatedPhoto, OrRefusal, decode_photo
from app.services.event_types import EventType
from app.services.recognition.errors import AttemptNotFound, FrameOvertaken
from app.services.recognition.matching import Matching, open_matching
from app.services.recognition.progress import (
    Progress,
    decrypt_progress,
    encrypt_progress,
    template_versions,
)
from app.services.recognition.schemas import (
    EXCUSED,
    BiometricResult,
    EndedAttempt,
    Liveness,
    LivenessResult,
    OpenAttempt,
    RecognitionRequest,
)
from app.stopwatch import stage
from app.store import attempts, direct, events, recipes
from app.store.keys import DoorState

GRACE = timedelta(seconds=15)  # an attempt is kept this long after its last frame, or its expiry
FAILURE_MEMORY = timedelta(days=1)
RANDOM = SystemRandom()


def process_frame(
    models: Models, door: DoorState, attempt_id: UUID, frame: bytes, risk_level: float
) -> OpenAttempt | EndedAttempt:
    """An attempt that stays open is saved. The caller removes one that has ended."""
    with direct.snapshot(models.engine) as connection:
        if not (stored := attempts.read(connection, attempt_id, door.id)):
            raise AttemptNotFound
        states = recipes.gallery_states(connection)
        pipelines = {kind: models.active(connection, kind, states)[0] for kind in Modality}
    vault, now = models.vault_of(states[Modality.PALM]), stored.now.timestamp()
    progress = decrypt_progress(vault, stored.progress, attempt_id, door, states)
    attempt, image = progress.attempt, _decode(frame, door)
    with stage("follow"):
        sensor = Sensor(models.locator, pipelines, cropped=door.cropped)
        attempt.take_frame(sensor, image, now, RANDOM)

    request = RecognitionRequest([], progress.claim, Matcher(door.matcher))
    ended = EndedAttempt(stored.frames, request, _liveness_of(progress), None, None)
    if attempt.status in (Status.COMPLETE, Status.FAILED):
        with open_matching(models, request, risk_level, door) as matching:
            if template_versions(matching.states) != template_versions(states):
                raise AttemptNotFound
            ended.result = _match(matching, attempt.groups)
            if attempt.abandoned:
                ended.abandoned_id = _match(matching, [attempt.abandoned]).matched_id
        if ended.liveness.liveness is Liveness.PASSED and ended.result.matched_id:
            _ration(models, attempt, ended.result.matched_id, stored.now)
    if attempt.status is not Status.OPEN:
        return ended

    encrypted = encrypt_progress(vault, progress, attempt_id, door, states)
    if not attempts.save(models.engine, attempt_id, stored.frames, encrypted, stored.now + GRACE):
        raise FrameOvertaken
    expires_at = datetime.fromtimestamp(attempt.deadline, UTC)
    return OpenAttempt(attempt_id, attempt.prompt, attempt.advice, attempt.is_present, expires_at)


def _decode(frame: bytes, door: DoorState) -> OrRefusal[Pixels]:
    try:
        return decode_photo(frame, mirrored=door.mirrored)
    except UnusablePhoto as refusal:
        return refusal


def _liveness_of(progress: Progress) -> LivenessResult:
    if failure := progress.attempt.failure:
        return LivenessResult(Liveness.FAILED, failure.value)
    if progress.attempt.challenge:
        return LivenessResult(Liveness.PASSED)
    return LivenessResult(Liveness.NOT_CHECKED, EXCUSED if progress.is_excused else None)


def _match(matching: Matching, groups: list[list[Capture]]) -> BiometricResult:
    captures = [capture for group in groups for capture in group]
    probes = [
        Probe(
            *matching.models.active(matching.connection, one.modality, matching.states),
            one.template,
        )
        for one in captures
    ]
    photos = [LocatedPhoto(one.modality, one.region, one.thumbnail, one.size) for one in captures]
    numbers = [number for number, group in enumerate(groups) for _ in group]
    return matching.decide(photos, matching.search(probes), numbers)


def _ration(models: Models, attempt: Attempt, person_id: UUID, now: datetime) -> None:
    """After failed checks on a person, ask for more movements. That locks nobody out."""
    failures = events.count_since_liveness_passed(
        models.engine, person_id, EventType.LIVENESS_FAILED, now - FAILURE_MEMORY
    )
    attempt.raise_odds(rationed_odds(failures), now.timestamp(), RANDOM)
