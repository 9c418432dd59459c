"""The stages of recognition that follow `Models.extract`: search, decide, authorise and record."""

from uuid import UUID

from app.biometrics.matching import decision as deciding
from app.biometrics.matching import search as searching
from app.biometrics.matching.decision import Decision, Evidence
from app.biometrics.matching.parameters import DECISION
from app.biometrics.matching.search import Probe
from app.services.access import budget
from app.services.access.rules import check_access
from app.services.access.schemas import AccessReason, DoorMode
from app.services.event_types import EventType
from app.services.recognition import replays
from app.services.recognition.schemas import (
    Authorisation,
    BiometricResult,
    Claim,
    RecognitionRequest,
)
from app.services.transaction import EventTransaction
from app.store.keys import DoorState
from app.store.people import PersonStatus


def search(
    probes: list[Probe[UUID]],
    request: RecognitionRequest,
    claimed_id: UUID | None,
    risk_level: float,
) -> list[Evidence[UUID]]:
    """Each photo's scores.

    A claim to be somebody unknown gives no scores, and so an ordinary `no_match`. Suspended people
    are searched too. Otherwise they could be matched to somebody who looks like them.
    """
    if request.claim:
        return [probe.compare_with([claimed_id] if claimed_id else []) for probe in probes]
    return searching.search(probes, risk_level, request.matcher, request.top_k)


def decide(
    evidence: list[Evidence[UUID]], risk_level: float, door: DoorState | None
) -> tuple[Decision, UUID | None]:
    """Whom the photos match at this risk level."""
    if not (door and door.mode == DoorMode.BOTH_MODALITIES):
        return deciding.decide(evidence, risk_level)
    decision, matched_id = deciding.decide(
        evidence, risk_level, DECISION.max_photo_rate_both_modalities
    )
    if matched_id and not all(matched_id in photo.people for photo in evidence):
        return Decision.NO_MATCH, None  # the person has enrolled only one of the two modalities
    return decision, matched_id


def authorise(
    transaction: EventTransaction,
    result: BiometricResult,
    matched: PersonStatus | None,
    claim: Claim | None,
) -> Authorisation:
    """Apply the person's status and, at a door, the replay check, the rules and the budget.

    `matched` is the matched person as they are now, or None if they were erased meanwhile.
    """
    active_match = matched if matched and matched.active else None
    decision = Decision.NO_MATCH if result.matched_id and not active_match else result.decision
    if not (door := transaction.caller.door):
        return Authorisation(decision, active_match, None)
    matched_id = matched.id if matched else None
    if result.copies_stored_region or replays.was_seen_before(
        transaction, matched_id, result.photos
    ):
        decision, active_match, reason = Decision.NO_MATCH, None, AccessReason.REPLAYED_PHOTO
    elif active_match:
        reason = check_access(transaction, door, active_match)
    else:
        reason = AccessReason(decision.value)
    claimed = result.claimed_id or (claim.badge if claim else None)
    budget.check_and_count_attempt(transaction, door, claimed, failed=active_match is None)
    return Authorisation(decision, active_match, reason)


def record(
    transaction: EventTransaction,
    result: BiometricResult,
    matched: PersonStatus | None,
    authorisation: Authorisation,
    elapsed_s: float,
) -> None:
    """Write the decision's event, and the hashes by which its photos are known again."""
    door, matched_id = transaction.caller.door, matched.id if matched else None
    replays.remember_photos(transaction, matched_id, result.photos)
    if authorisation.access_reason is None:
        event_type, outcome = EventType.RECOGNITION_DECIDED, authorisation.decision.value
    else:
        is_granted = authorisation.access_reason is AccessReason.ALLOWED
        event_type = EventType.ACCESS_GRANTED if is_granted else EventType.ACCESS_DENIED
        outcome = authorisation.access_reason.value
    strangers = {candidate.person: candidate for candidate in result.ranking}
    match = strangers.pop(result.matched_id, None) if result.matched_id else None
    transaction.record(
        event_type,
        person=matched_id,
        door=door.id if door else None,
        outcome="suspended" if matched and not matched.active else outcome,
        modalities=sorted({photo.modality for photo in result.photos}),
        claimed=result.claimed_id,
        risk=match.risk if match else None,
        best_stranger=max(
            (round(other.similarity, 3) for other in strangers.values()), default=None
        ),
        ms=round(1000 * elapsed_s),
    )
