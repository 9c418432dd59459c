"""One recognition request, from its photos to its committed event.

The stages are extract, search, decide, authorise and record. The first three use a core and write
nothing. The last two are one short transaction.
"""

import time
from dataclasses import replace

from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.ranking import rank
from app.biometrics.refusals import UnusablePhoto
from app.runtime.models import Models
from app.runtime.photo_queue import Priority
from app.runtime.photos import NoPhoto
from app.services.access import budget
from app.services.access.schemas import DoorMode
from app.services.access.service import update_last_seen
from app.services.callers import Caller
from app.services.event_types import EventType
from app.services.recognition import replays, stages
from app.services.recognition.errors import BothModalitiesNeeded, WrongMode
from app.services.recognition.schemas import BiometricResult, RecognitionRequest, RecognitionResult
from app.services.site import Site
from app.stopwatch import stage
from app.store import direct, people
from app.store.keys import DoorState


def recognise(site: Site, caller: Caller, request: RecognitionRequest) -> RecognitionResult:
    """It returns only after the decision's event is committed."""
    started, door = time.perf_counter(), caller.door
    risk_level = site.settings.verify_risk if request.claim else site.settings.identify_risk
    if door and not request.photos:  # a heartbeat, which is still answered with an error
        record_heartbeat(site, caller)
    if door:
        request = _apply_door_settings(door, request)
        risk_level = budget.risk_per_attempt(door, site.settings)
        if request.photos:  # before any photo is processed; `authorise` checks it again
            budget.check_door(door)
    if not request.photos:
        raise NoPhoto
    try:
        with site.models.queue.slot(Priority.RECOGNITION):
            result = site.models.workers.run_here_if_idle(_match_photos, request, risk_level, door)
    except UnusablePhoto as refusal:
        if door:
            with site.event_transaction(caller) as transaction:
                update_last_seen(transaction)
                transaction.record(EventType.PHOTO_REFUSED, door=door.id, outcome=refusal.code)
        raise

    with stage("commit"), site.event_transaction(caller) as transaction:
        # Read again under the lock, so that a suspension during the search already counts.
        ids = {candidate.person for candidate in result.ranking}
        if result.matched_id:
            ids.add(result.matched_id)
        statuses = people.statuses(transaction.connection, ids)
        matched = statuses.get(result.matched_id) if result.matched_id else None
        authorisation = stages.authorise(transaction, result, matched, request.claim)
        stages.record(transaction, result, matched, authorisation, time.perf_counter() - started)

    may_see_ranking = not request.claim and (not door or door.rankings)
    ranking = result.ranking[: request.top_k] if may_see_ranking else []
    candidates = [
        (statuses[ranked.person], ranked) for ranked in ranking if ranked.person in statuses
    ]
    decision, person, reason = (
        authorisation.decision,
        authorisation.person,
        authorisation.access_reason,
    )
    return RecognitionResult(decision, person, reason, candidates, risk_level, result.photos)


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


def _match_photos(
    models: Models, request: RecognitionRequest, risk_level: float, door: DoorState | None
) -> BiometricResult:
    """Extract, search and decide. This may run in a worker process."""
    photos = models.locate(request.photos)
    with (
        direct.snapshot(models.engine) as primary,
        models.search_connection(primary) as (connection, states),
    ):
        claimed_id = people.find_id(primary, **vars(request.claim)) if request.claim else None
        probes = models.extract(connection, photos, states, for_search_only=True)
        evidence = stages.search(probes, request, claimed_id, risk_level)
        decision, matched_id = stages.decide(evidence, risk_level, door)
        is_copy = False
        if door and matched_id:
            vault = models.vault_of(states[photos[0].modality])
            is_copy = replays.copies_stored_region(connection, vault, matched_id, photos)
    ranking = rank(evidence, request.matcher, max(2, request.top_k))  # the log needs the second
    photos = [photo.without_pixels() for photo in photos]
    return BiometricResult(photos, decision, matched_id, claimed_id, ranking, is_copy)
