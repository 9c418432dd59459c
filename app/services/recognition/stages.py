"""The stages of recognition that follow `Models.extract`: search, decide, authorise and record."""

import math
from collections.abc import Sequence
from itertools import compress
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
    Liveness,
    LivenessResult,
    RecognitionRequest,
)
from app.services.transaction import EventTransaction
from app.settings import Settings
from app.store.keys import DoorState
from app.store.people import PersonStatus


def search(
    probes: Sequence[Probe[UUID]],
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
    evidence: list[Evidence[UUID]],
    risk_level: float,
    door: DoorState | None,
    groups: Sequence[int] | None = None,
) -> tuple[Decision, UUID | None]:
    """Whom the photos match at this risk level.

    `groups` numbers the frames of an attempt. One frame of each group must support the match, so
    a blink costs nothing. Every frame counts towards the risk.
    """
    needs_both = door is not None and door.mode == DoorMode.BOTH_MODALITIES
    max_rate = DECISION.max_photo_rate_both_modalities if needs_both else DECISION.max_photo_rate
    decision, matched_id = deciding.decide(evidence, risk_level, math.inf if groups else max_rate)
    if not matched_id:
        return decision, None
    scores = [photo.people.get(matched_id) for photo in evidence]
    if needs_both and not all(scores):
        return Decision.NO_MATCH, None  # the person has enrolled only one of the two modalities
    if groups:
        supports = [
            score and score.false_match_rate * score.samples <= max_rate for score in scores
        ]
        if set(compress(groups, supports)) != set(groups):
            return Decision.NO_MATCH, None
    return decision, matched_id


def authorise(
    transaction: EventTransaction,
    settings: Settings,
    result: BiometricResult,
    matched: PersonStatus | None,
    claim: Claim | None,
    liveness: Liveness,
) -> Authorisation:
    """Apply the person's status and, at a door, liveness, the budget, replays and the rules.

    `matched` is the matched person as they are now, or None if they were erased meanwhile.
    """
    if not (door := transaction.caller.door):
        decision, person = _with_status(result, matched)
        return Authorisation(decision, person, None, matched)
    if liveness is Liveness.FAILED:  # it could not have opened the door, so it spends no risk
        return Authorisation(Decision.NO_MATCH, None, AccessReason.LIVENESS_FAILED, matched)

    claimed = result.claimed_id or (claim.badge if claim else None)
    budgets = budget.AttemptBudgets(transaction, budget.door_limits(door, settings), claimed)
    is_replay = result.copies_stored_region or replays.was_seen_before(
        transaction, matched.id if matched else None, result.photos
    )
    if result.risk is not None and result.risk > budgets.level:
        matched = None
    decision, person = _with_status(result, matched)
    if is_replay:
        decision, person, reason = Decision.NO_MATCH, None, AccessReason.REPLAYED_PHOTO
    elif person:
        reason = check_access(transaction, door, person)
    else:
        reason = AccessReason(decision.value)
    if not person and not is_replay:  # a replay had no chance, whomever it matched
        budgets.spend()
    return Authorisation(decision, person, reason, matched, budgets.level)


def _with_status(
    result: BiometricResult, matched: PersonStatus | None
) -> tuple[Decision, PersonStatus | None]:
    if matched and matched.active:
        return result.decision, matched
    return Decision.NO_MATCH if result.matched_id else result.decision, None


def record(
    transaction: EventTransaction,
    result: BiometricResult,
    authorisation: Authorisation,
    liveness: LivenessResult,
    elapsed_s: float,
) -> None:
    """Write the decision's event, and the hashes by which its photos are known again."""
    door, recognised = transaction.caller.door, authorisation.recognised
    person_id, door_id = recognised.id if recognised else None, door.id if door else None
    replays.remember_photos(transaction, person_id, result.photos)
    if authorisation.access_reason is None:
        event_type, outcome = EventType.RECOGNITION_DECIDED, authorisation.decision.value
    else:
        is_granted = authorisation.access_reason is AccessReason.ALLOWED
        event_type = EventType.ACCESS_GRANTED if is_granted else EventType.ACCESS_DENIED
        outcome = authorisation.access_reason.value
    if recognised and liveness.liveness is Liveness.FAILED:
        transaction.record(
            EventType.LIVENESS_FAILED, person=person_id, door=door_id, outcome=liveness.cause
        )
    strangers = [other for other in result.ranking if other.person != result.matched_id]
    at_door = {
        "risk_level": authorisation.door_level,
        "liveness": liveness.liveness,
        "liveness_cause": liveness.cause,
    }
    transaction.record(
        event_type,
        person=person_id,
        door=door_id,
        outcome="suspended" if recognised and not recognised.active else outcome,
        modalities=sorted({photo.modality for photo in result.photos}),
        claimed=result.claimed_id,
        risk=result.risk,
        best_stranger=max((round(other.similarity, 3) for other in strangers), default=None),
        ms=round(1000 * elapsed_s),
        **at_door if door else {},
    )
