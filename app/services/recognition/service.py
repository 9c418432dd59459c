"""One recognition request, from its photos to its committed event.

The stages are extract, search, decide, authorise and record. The first three use a core and write
nothing. The last two are one short transaction.
"""

import time
from dataclasses import replace

from app.biometrics.liveness.prompts import Failure
from app.biometrics.matching.decision import Decision
from app.biometrics.matching.matchers import Matcher
from app.biometrics.refusals import UnusablePhoto
from app.runtime.photo_queue import Priority
from app.runtime.photos import NoPhoto
from app.services.access import budget
from app.services.access.schemas import AccessReason, DoorMode, LivenessMode
from app.services.access.service import update_last_seen
from app.services.callers import Caller
from app.services.event_types import EventType
from app.services.recognition import stages
from app.services.recognition.errors import BothModalitiesNeeded, WrongMode
from app.services.recognition.matching import match_photos
from app.services.recognition.schemas import (
    EXCUSED,
    BiometricResult,
    Liveness,
    LivenessResult,
    RecognitionRequest,
    RecognitionResult,
)
from app.services.site import Site
from app.services.transaction import EventTransaction
from app.stopwatch import stage
from app.store import people
from app.store.keys import DoorState


def recognise(site: Site, caller: Caller, request: RecognitionRequest) -> RecognitionResult:
    """It returns only after the decision's event is committed."""
    started, door = time.perf_counter(), caller.door
    risk_level = site.settings.verify_risk if request.claim else site.settings.identify_risk
    if door and not request.photos:  # a heartbeat, which is still answered with an error
        record_heartbeat(site, caller)
    if door:
        request = _apply_door_settings(door, request)
        # The budget may allow less than this. `authorise` reads it under the site's lock.
        risk_level = budget.door_limits(door, site.settings).usual_level
        site.rate_limit.admit(door, len(request.photos))
    if not request.photos:
        raise NoPhoto
    if door and door.liveness == LivenessMode.CHALLENGE:
        return _refuse_without_attempt(site, caller, door)
    try:
        with site.models.queue.slot(Priority.RECOGNITION):
            result = site.models.workers.run_here_if_idle(match_photos, request, risk_level, door)
    except UnusablePhoto as refusal:
        if door:
            with site.event_transaction(caller) as transaction:
                update_last_seen(transaction)
                transaction.record(EventType.PHOTO_REFUSED, door=door.id, outcome=refusal.code)
        raise
    with stage("commit"), site.event_transaction(caller) as transaction:
        return conclude(site, transaction, request, result, risk_level, LivenessResult(), started)


def conclude(
    site: Site,
    transaction: EventTransaction,
    request: RecognitionRequest,
    result: BiometricResult,
    risk_level: float,
    liveness: LivenessResult,
    started: float,
) -> RecognitionResult:
    """Authorise and record. `started` is the request's `time.perf_counter()`."""
    door = transaction.caller.door
    # Read again under the lock, so that a suspension during the search already counts.
    ids = {candidate.person for candidate in result.ranking}
    if result.matched_id:
        ids.add(result.matched_id)
    statuses = people.statuses(transaction.connection, ids)
    matched = statuses.get(result.matched_id) if result.matched_id else None
    if liveness.cause == EXCUSED and matched and not matched.liveness_excused:
        liveness = LivenessResult(Liveness.FAILED, Failure.NO_MOVEMENT.value)  # no longer excused
    authorisation = stages.authorise(
        transaction, site.settings, result, matched, request.claim, liveness.liveness
    )
    stages.record(transaction, result, authorisation, liveness, time.perf_counter() - started)
    update_last_seen(transaction)

    may_see_ranking = not request.claim and (not door or door.rankings)
    ranking = result.ranking[: request.top_k] if may_see_ranking else []
    candidates = [
        (statuses[ranked.person], ranked) for ranked in ranking if ranked.person in statuses
    ]
    return RecognitionResult(
        authorisation.decision,
        authorisation.person,
        authorisation.access_reason,
        candidates,
        risk_level,
        result.photos,
        liveness.liveness,
    )


def _refuse_without_attempt(site: Site, caller: Caller, door: DoorState) -> RecognitionResult:
    """The photos are not looked at, so the answer tells nothing about them."""
    reason = AccessReason.LIVENESS_REQUIRED
    with site.event_transaction(caller) as transaction:
        update_last_seen(transaction)
        transaction.record(EventType.ACCESS_DENIED, door=door.id, outcome=reason.value)
    return RecognitionResult(Decision.NO_MATCH, None, reason, [], 0, [])


def record_heartbeat(site: Site, caller: Caller) -> None:
    """A door calls without a photo to show that it is still connected."""
    with site.event_transaction(caller) as transaction:
        update_last_seen(transaction)


def _apply_door_settings(door: DoorState, request: RecognitionRequest) -> RecognitionRequest:
    """Check that the request suits the door's mode. The door's settings overrule the request's."""
    needs_badge = door.mode == DoorMode.BADGE_AND_BIOMETRIC
    if needs_badge != bool(request.claim) or (request.claim and not request.claim.badge):
        raise WrongMode(door.mode)
    modalities = {photo.modality for photo in request.photos}
    if door.mode == DoorMode.BOTH_MODALITIES and len(modalities) == 1:
        raise BothModalitiesNeeded
    photos = [
        replace(photo, cropped=door.cropped, mirrored=door.mirrored) for photo in request.photos
    ]
    top_k = request.top_k if door.rankings else 1
    return RecognitionRequest(photos, request.claim, Matcher(door.matcher), top_k)
