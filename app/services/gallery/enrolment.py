"""The steps of enrolment. The API, the console and the importer all use them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from app.biometrics.matching.index import Index
from app.biometrics.matching.search import Probe
from app.biometrics.pipeline import Pipeline
from app.biometrics.region import Modality
from app.errors import Conflict
from app.runtime.models import Models
from app.runtime.photos import Photo, require_usable
from app.services.event_types import EventType
from app.services.gallery.conflicts import check_consistent, check_not_duplicate
from app.services.gallery.errors import ConsentWithdrawn, TooManySamples
from app.services.gallery.schemas import Hand, PreparedSample
from app.services.transaction import Transaction
from app.store import direct, photo_hashes, rows, samples
from app.store.gallery import Gallery
from app.store.tables import PersonRow, SampleRow

MAX_SAMPLES = 20  # of one modality, so that one person cannot fill a shortlist


def prepare_samples(
    models: Models, photos: Sequence[Photo], ids: Sequence[UUID], hand: Hand | None
) -> list[PreparedSample]:
    """The slow part, which runs in a worker and holds no lock. Raises UnusablePhoto."""
    located = models.locate(photos)
    with direct.snapshot(models.engine) as connection:
        results = models.extract(connection, located, for_search_only=False)
    extracted = require_usable(located, results)
    return [
        PreparedSample(
            sample_id,
            photo,
            hand if photo.modality is Modality.PALM else None,
            samples.pack_region(photo.region),
            probe.template,
            probe.pipeline.recipe.version,
        )
        for sample_id, photo, probe in zip(ids, located, extracted, strict=True)
    ]


@dataclass
class Enrolment:
    """Adds samples to one person: `check_duplicate` and `add` for each, and then `record`.

    The transaction must hold the gallery's lock. Otherwise two enrolments of one palm could each
    miss the other. A step that raises a Conflict has written nothing.
    """

    models: Models
    transaction: Transaction
    override: bool = False  # accept duplicate and inconsistent samples, and log that
    added: list[PreparedSample] = field(default_factory=list, init=False)
    overridden: dict[UUID, dict[str, Any]] = field(default_factory=dict, init=False)
    _active: dict[Modality, tuple[Pipeline, Gallery]] = field(default_factory=dict, init=False)

    def check_duplicate(
        self, sample: PreparedSample, person_id: UUID | None, *other_indexes: Index[UUID]
    ) -> None:
        """`person_id` is None for somebody who is not stored yet."""
        pipeline, gallery = self._active_for(sample)
        risk = self.models.settings.identify_risk
        for index in (gallery, *other_indexes):
            probe = Probe(pipeline, index, sample.template)
            self._check(sample, check_not_duplicate, probe, person_id, risk)

    def add(self, sample: PreparedSample, person: PersonRow) -> SampleRow:
        (pipeline, gallery), modality = self._active_for(sample), sample.photo.modality
        if hands := samples.hands_of(self.transaction.connection, person.id, modality):
            templates = gallery.of_samples(hands)
            enrolled = [
                (hand, templates[sample_id, person.id]) for sample_id, hand in hands.items()
            ]
            self._check(sample, check_consistent, pipeline, sample.template, sample.hand, enrolled)
        if person.consent_withdrawn_at:
            raise ConsentWithdrawn
        if len(hands) >= MAX_SAMPLES:
            raise TooManySamples(modality, MAX_SAMPLES)
        row = SampleRow(id=sample.id, person_id=person.id, modality=modality, hand=sample.hand)
        row.region = gallery.vault.encrypt(sample.packed_region, samples.encryption_context(row))
        rows.save(self.transaction.session, row)
        gallery.add([(row.id, person.id)], [sample.template])
        self.added.append(sample)
        return row

    def record(self, person_id: UUID, **data: Any) -> None:
        """Log the added samples, and store their photos' hashes so that they cannot be replayed."""
        transaction, key = self.transaction, self.transaction.secrets.pepper
        hashes = [sample.photo.thumbnail.photo_hash(key) for sample in self.added]
        photo_hashes.add(transaction.connection, hashes, person_id, enrolled=True)
        sample_ids = [sample.id for sample in self.added]
        transaction.record(EventType.SAMPLES_ADDED, person=person_id, samples=sample_ids, **data)

    def _check[*Arguments](
        self, sample: PreparedSample, check: Callable[[*Arguments], None], *arguments: *Arguments
    ) -> None:
        try:
            check(*arguments)
        except Conflict as conflict:
            if not self.override:
                raise
            self.overridden.setdefault(sample.id, {"code": conflict.code, **conflict.extras})

    def _active_for(self, sample: PreparedSample) -> tuple[Pipeline, Gallery]:
        """If the version has changed since the sample was prepared, its template is made again."""
        modality = sample.photo.modality
        if modality not in self._active:
            self._active[modality] = self.models.active(self.transaction.connection, modality)
        pipeline, gallery = self._active[modality]
        if sample.version != gallery.version:
            (sample.template,) = pipeline.extract([sample.photo.region])
            sample.version = gallery.version
        return pipeline, gallery
