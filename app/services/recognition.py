"""Identifying somebody among everybody, or verifying one claim, and putting that on the record."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from app.biometrics.matching.decision import Decision, Evidence, decide
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.parameters import DECISION
from app.biometrics.matching.ranking import Candidate, rank
from app.biometrics.matching.search import Probe, search
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.replay import REGION_COPY_LEVELS, region_difference
from app.errors import Forbidden, InvalidRequest
from app.services import access, budget, people
from app.services.access import Known, Reason
from app.services.action import Event, Journal
from app.services.callers import Caller, Door, Mode
from app.services.cores import Urgency
from app.services.models import Models, NoPhoto, Photo, Sighting
from app.services.site import Site
from app.stopwatch import stage
from app.store import direct, marks, samples
from app.store.vault import Vault

BOTH_SUPPORT = 1e-3  # at a door that wants both modalities, what each must reach by itself


@dataclass(frozen=True)
class Claim:
    person_id: UUID | None = None
    external_id: str | None = None
    badge: str | None = None


@dataclass(frozen=True)
class Attempt:
    photos: Sequence[Photo]
    claim: Claim | None = None
    matcher: Matcher = Matcher.COSINE
    top_k: int = 1


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    person: Known | None
    candidates: list[tuple[Known, Candidate[UUID]]]
    reason: Reason | None  # for a door
    risk_level: float
    sightings: list[Sighting]


@dataclass(frozen=True)
class _Finding:
    decision: Decision
    matched: UUID | None
    claimed: UUID | None
    ranking: list[Candidate[UUID]]
    copies_sample: bool = False  # a photo is one that was enrolled, and that left no mark


def recognise(models: Models, caller: Caller, attempt: Attempt) -> Outcome:
    """Nothing is told unless its event has been committed."""
    started, settings, door = time.perf_counter(), models.site.settings, caller.door
    risk = settings.verify_risk if attempt.claim else settings.identify_risk
    if door:
        attempt, risk = (
            _as_the_door_says(models, caller, door, attempt),
            budget.risk_of(door, settings),
        )
    if not attempt.photos:
        raise NoPhoto
    try:
        with models.cores.one(Urgency.DOOR):
            sightings, finding = models.workers.run_at_once(_look, attempt, risk, door)
    except UnusablePhoto as refusal:
        if door:
            with models.site.journal(caller) as journal:
                budget.heard(journal)
                journal.record(Event.PHOTO_REFUSED, door=door.id, outcome=refusal.code)
        raise
    with stage("commit"), models.site.journal(caller) as journal:
        return _conclude(journal, attempt, finding, sightings, risk, started)


def greet(site: Site, caller: Caller) -> None:
    """A call without a photo is how a reader says that it is still there."""
    with site.journal(caller) as journal:
        budget.heard(journal)


def _as_the_door_says(models: Models, caller: Caller, door: Door, attempt: Attempt) -> Attempt:
    if not attempt.photos:
        greet(models.site, caller)
    by_badge = door.mode == Mode.BADGE_AND_BIOMETRIC
    if by_badge != bool(attempt.claim) or (attempt.claim and not attempt.claim.badge):
        call = "/v1/verify with a `badge`" if by_badge else "/v1/identify"
        raise Forbidden("wrong_mode", f"This door's mode is {door.mode}: call {call}.")
    if door.mode == Mode.BOTH_MODALITIES and len({one.modality for one in attempt.photos}) == 1:
        raise InvalidRequest("both_needed", "This door needs a `palm` and a `periocular` photo.")
    if attempt.photos:
        budget.check(door)
    photos = [replace(one, cropped=door.cropped, mirrored=door.mirrored) for one in attempt.photos]
    return Attempt(
        photos, attempt.claim, Matcher(door.matcher), attempt.top_k if door.rankings else 1
    )


def _look(
    models: Models, attempt: Attempt, risk: float, door: Door | None
) -> tuple[list[Sighting], _Finding]:
    """All the heavy work. It writes nothing."""
    sightings = models.sight(attempt.photos)
    with (
        direct.snapshot(models.site.engine) as primary,
        models.searching(primary) as (searched, states),
    ):
        claimed = people.claimed(primary, **vars(attempt.claim)) if attempt.claim else None
        probes = models.extract(searched, sightings, states, probes=True)
        finding = _find(probes, attempt, claimed, risk, door)
        if door and finding.matched:
            vault = models.vault_of(states[sightings[0].modality])
            copies = _copies_sample(searched, vault, finding.matched, sightings)
            finding = replace(finding, copies_sample=copies)
    return [one.without_pixels() for one in sightings], finding


def _copies_sample(
    connection: direct.Driver, vault: Vault, person_id: UUID, sightings: list[Sighting]
) -> bool:
    return any(
        region_difference(kept.pixels, sighting.region.pixels) < REGION_COPY_LEVELS
        for modality in {sighting.modality for sighting in sightings}
        for kept in samples.without_marks(connection, vault, person_id, modality)
        for sighting in sightings
        if sighting.modality is modality
    )


def _find(
    probes: list[Probe[UUID]],
    attempt: Attempt,
    claimed: UUID | None,
    risk: float,
    door: Door | None,
) -> _Finding:
    """A claim to be somebody unknown is a plain `no_match`, which gives nothing away."""
    photos: list[Evidence[UUID]]
    if attempt.claim:
        photos = [probe.compare_with([claimed] if claimed else []) for probe in probes]
    else:
        photos = search(probes, risk, attempt.matcher, attempt.top_k)
    both = door is not None and door.mode == Mode.BOTH_MODALITIES
    decision, matched = decide(photos, risk, BOTH_SUPPORT if both else DECISION.max_photo_rate)
    if matched and both and not all(matched in photo.people for photo in photos):
        decision, matched = Decision.NO_MATCH, None  # they have enrolled only one of the two
    return _Finding(
        decision, matched, claimed, rank(photos, attempt.matcher, max(2, attempt.top_k))
    )


def _conclude(
    journal: Journal,
    attempt: Attempt,
    finding: _Finding,
    sightings: list[Sighting],
    risk: float,
    started: float,
) -> Outcome:
    door, pepper, ranking = journal.caller.door, journal.turn.secrets.pepper, finding.ranking
    known = access.people(
        journal, {*(one.person for one in ranking), *filter(None, [finding.matched])}
    )
    found = known.get(finding.matched) if finding.matched else None
    found_id = found.id if found else None
    # Suspended people are searched too, or they could pass for a look-alike who is not.
    person = found if found and found.active else None
    decision = Decision.NO_MATCH if finding.matched and not person else finding.decision
    reason, kind, outcome = None, Event.RECOGNITION_DECIDED, decision.value
    if door:
        seen = marks.seen(journal.connection, found_id)
        if finding.copies_sample or any(
            one.glimpse.is_copy_of_any(seen, pepper) for one in sightings
        ):
            decision, person, reason = Decision.NO_MATCH, None, Reason.REPLAYED_PHOTO
        else:
            reason = access.judge(journal, door, person) if person else Reason(decision.value)
        badge = attempt.claim.badge if attempt.claim else None
        budget.spend(journal, door, finding.claimed or badge, failed=person is None)
        kind = Event.ACCESS_GRANTED if reason is Reason.ALLOWED else Event.ACCESS_DENIED
        outcome = reason.value
    marks.add(
        journal.connection,
        (one.glimpse.photo_hash(pepper) for one in sightings),
        found_id,
        enrolled=False,
    )
    others = (one.similarity for one in ranking if one.person != finding.matched)
    journal.record(
        kind,
        person=found_id,
        door=door.id if door else None,
        outcome="suspended" if found and not found.active else outcome,
        modalities=sorted({one.modality for one in sightings}),
        claimed=finding.claimed,
        risk=next((one.risk for one in ranking if one.person == finding.matched), None),
        best_stranger=max((round(one, 3) for one in others), default=None),
        ms=round(1000 * (time.perf_counter() - started)),
    )
    shown = [] if attempt.claim or (door and not door.rankings) else ranking[: attempt.top_k]
    candidates = [(known[one.person], one) for one in shown if one.person in known]
    return Outcome(decision, person, candidates, reason, risk, sightings)
