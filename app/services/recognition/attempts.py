"""Attempts: starting one, and taking its frames until its verdict is committed."""

import time
from datetime import timedelta
from uuid import UUID, uuid4

from app.biometrics.liveness.attempt import Attempt
from app.biometrics.liveness.prompts import Failure
from app.biometrics.liveness.visit import Lingering
from app.biometrics.matching.decision import Decision
from app.biometrics.region import Modality
from app.runtime.photo_queue import Priority
from app.services.access import budget
from app.services.access.schemas import AccessReason, DoorMode, LivenessMode
from app.services.access.service import update_last_seen
from app.services.callers import Caller
from app.services.event_types import EventType
from app.services.recognition.errors import BadgeNeeded, FrameOvertaken, ModalityNeeded
from app.services.recognition.frames import GRACE, process_frame
from app.services.recognition.progress import Progress, encrypt_progress
from app.services.recognition.schemas import (
    AttemptRequest,
    Claim,
    OpenAttempt,
    RecognitionResult,
)
from app.services.recognition.service import conclude
from app.services.site import Site
from app.services.transaction import EventTransaction
from app.stopwatch import stage
from app.store import attempts, people, recipes
from app.store.keys import DoorState

WAITING_TIME = timedelta(seconds=30)  # for somebody to appear


def start_attempt(site: Site, caller: Caller, request: AttemptRequest) -> OpenAttempt:
    door = caller.door
    assert door
    needs_badge = door.mode == DoorMode.BADGE_AND_BIOMETRIC
    needs_both = door.mode == DoorMode.BOTH_MODALITIES
    if needs_badge and not request.badge:
        raise BadgeNeeded
    if door.cropped and (needs_both or not request.modality):
        raise ModalityNeeded
    site.rate_limit.admit(door)
    wanted = [request.modality] if request.modality and not needs_both else list(Modality)
    with site.event_transaction(caller) as transaction:
        connection, now = transaction.connection, transaction.now
        is_excused = _is_excused(transaction, door, request.badge)
        attempt = Attempt(
            wanted,
            deadline=(now + WAITING_TIME).timestamp(),
            needs_all=needs_both,
            needs_movements=door.liveness == LivenessMode.CHALLENGE and not is_excused,
        )
        if request.after_verdict:
            attempt.lingering = [Lingering(modality, now.timestamp()) for modality in wanted]
        claim = Claim(badge=request.badge) if needs_badge or is_excused else None
        attempt_id, states = uuid4(), recipes.gallery_states(connection)
        progress = Progress(attempt, claim, is_excused)
        encrypted = encrypt_progress(transaction.secrets.vault, progress, attempt_id, door, states)
        attempts.remove_expired(connection, now)
        attempts.add(connection, attempt_id, door.id, encrypted, now + WAITING_TIME + GRACE)
        update_last_seen(transaction)
    return OpenAttempt(attempt_id, attempt.prompt, None, False, now + WAITING_TIME)


def _is_excused(transaction: EventTransaction, door: DoorState, badge: str | None) -> bool:
    if not badge or door.liveness != LivenessMode.CHALLENGE:
        return False
    holder = people.find_id(transaction.connection, badge=badge)
    statuses = people.statuses(transaction.connection, [holder] if holder else [])
    return any(status.liveness_excused for status in statuses.values())


def take_frame(
    site: Site, caller: Caller, attempt_id: UUID, frame: bytes
) -> OpenAttempt | RecognitionResult:
    """A verdict is returned only after its event is committed."""
    door = caller.door
    assert door
    started = time.perf_counter()
    site.rate_limit.admit(door)
    risk_level = budget.door_limits(door, site.settings).usual_level
    with site.models.queue.slot(Priority.RECOGNITION):
        step = site.models.workers.run_here_if_idle(
            process_frame, door, attempt_id, frame, risk_level
        )
    if isinstance(step, OpenAttempt):
        return step

    with stage("commit"), site.event_transaction(caller) as transaction:
        if not attempts.remove(transaction.connection, attempt_id, step.frames):
            raise FrameOvertaken
        if not step.result:
            return RecognitionResult(Decision.NO_MATCH, None, AccessReason.TIMED_OUT, [], 0, [])
        if step.abandoned_id not in (None, step.result.matched_id):
            transaction.record(
                EventType.LIVENESS_FAILED,
                person=step.abandoned_id,
                door=door.id,
                outcome=Failure.ABANDONED.value,
            )
        return conclude(
            site, transaction, step.request, step.result, risk_level, step.liveness, started
        )
