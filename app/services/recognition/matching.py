"""Extracting, searching and deciding within one snapshot. This may run in a worker process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from app.biometrics.matching.decision import Evidence, risk_of
from app.biometrics.matching.ranking import rank
from app.biometrics.matching.search import Probe
from app.biometrics.region import Modality
from app.runtime.models import GalleryStates, Models
from app.runtime.photos import LocatedPhoto, locate_photo, require_usable
from app.services.access.schemas import DoorMode
from app.services.recognition import replays, stages
from app.services.recognition.schemas import BiometricResult, RecognitionRequest
from app.store import direct, people
from app.store.direct import Driver
from app.store.keys import DoorState


@dataclass(frozen=True)
class Matching:
    """One request's view of the gallery."""

    models: Models
    connection: Driver
    states: GalleryStates
    request: RecognitionRequest
    claimed_id: UUID | None
    risk_level: float
    door: DoorState | None

    def search(self, probes: Sequence[Probe[UUID]]) -> list[Evidence[UUID]]:
        return stages.search(probes, self.request, self.claimed_id, self.risk_level)

    def decide(
        self,
        photos: Sequence[LocatedPhoto],
        evidence: list[Evidence[UUID]],
        groups: Sequence[int] | None = None,
    ) -> BiometricResult:
        decision, matched_id = stages.decide(evidence, self.risk_level, self.door, groups)
        is_copy = False
        if self.door and matched_id:
            vault = self.models.vault_of(self.states[photos[0].modality])
            is_copy = replays.copies_stored_region(self.connection, vault, matched_id, photos)
        count = max(2, self.request.top_k)  # the log needs the second
        return BiometricResult(
            [photo.without_pixels() for photo in photos],
            decision,
            matched_id,
            risk_of(matched_id, evidence) if matched_id else None,
            self.claimed_id,
            rank(evidence, self.request.matcher, count),
            is_copy,
        )


@contextmanager
def open_matching(
    models: Models, request: RecognitionRequest, risk_level: float, door: DoorState | None
) -> Iterator[Matching]:
    with (
        direct.snapshot(models.engine) as primary,
        models.search_connection(primary) as (connection, states),
    ):
        claimed_id = people.find_id(primary, **vars(request.claim)) if request.claim else None
        yield Matching(models, connection, states, request, claimed_id, risk_level, door)


def match_photos(
    models: Models, request: RecognitionRequest, risk_level: float, door: DoorState | None
) -> BiometricResult:
    """Unusable photos are left out. If too few are left, the first refusal is raised."""
    located = [locate_photo(models.locator, photo) for photo in request.photos]
    with open_matching(models, request, risk_level, door) as matching:
        probes = models.extract(matching.connection, located, matching.states, for_search_only=True)
        usable = [
            (photo, probe)
            for photo, probe in zip(located, probes, strict=True)
            if isinstance(photo, LocatedPhoto) and isinstance(probe, Probe)
        ]
        needed = len(Modality) if door and door.mode == DoorMode.BOTH_MODALITIES else 1
        if len({photo.modality for photo, _ in usable}) < needed:
            require_usable(request.photos, probes)
        evidence = matching.search([probe for _, probe in usable])
        return matching.decide([photo for photo, _ in usable], evidence)
