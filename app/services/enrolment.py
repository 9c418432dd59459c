"""Adding samples to a person, unless they are somebody else's or contradict the person's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from uuid import UUID

from sqlalchemy import select

from app.biometrics.matching.decision import within_risk
from app.biometrics.matching.index import Index
from app.biometrics.matching.search import Probe
from app.biometrics.pipeline import Pipeline
from app.biometrics.region import Modality
from app.biometrics.template import Template
from app.errors import Conflict
from app.services import rows
from app.services.action import Action, Event
from app.services.callers import Caller, Role
from app.services.cores import Urgency
from app.services.models import Models, Photo, Sighting
from app.store import marks, samples
from app.store.direct import snapshot
from app.store.gallery import Gallery
from app.store.tables import PersonRow, SampleRow

MAX_SAMPLES = 20  # of one modality, so that one person cannot fill a shortlist
BODIES = {Modality.PALM: 2, Modality.PERIOCULAR: 1}  # two palms, and one pair of eyes
OVERRIDE = "If that is right, an admin can send it again with `override=true`."


class Hand(StrEnum):
    LEFT = "left"
    RIGHT = "right"


@dataclass(frozen=True)
class Prepared:
    """A photo with the slow work done, before any lock is taken."""

    sighting: Sighting
    packed: bytes
    version: str
    template: Template
    hand: Hand | None
    id: UUID


def prepare(
    models: Models, photos: Sequence[Photo], ids: Sequence[UUID], hand: Hand | None = None
) -> list[Prepared]:
    sightings, prepared = models.sight(photos), []
    with snapshot(models.site.engine) as connection:
        extracted = models.extract(connection, sightings, probes=False)
    for sighting, probe, sample_id in zip(sightings, extracted, ids, strict=True):
        packed, version = samples.packed(sighting.region), probe.pipeline.recipe.version
        side = hand if sighting.modality is Modality.PALM else None
        prepared.append(Prepared(sighting, packed, version, probe.template, side, sample_id))
    return prepared


def enrol(
    models: Models,
    caller: Caller,
    person_id: UUID,
    photos: Sequence[Photo],
    ids: Sequence[UUID],
    *,
    hand: Hand | None,
    override: bool,
) -> list[SampleRow]:
    """All of the photos, or none. A repeat with the same `ids` returns the first call's samples."""
    if override:
        caller.require(Role.ADMIN)
    with models.cores.one(Urgency.ENROLMENT):
        prepared = models.workers.run(prepare, photos, ids, hand)
    # Under the lock, or two enrolments of one palm could each miss the other.
    with models.site.action(caller, gallery=True, long=True) as action:
        if any(map(action.was_deleted, ids)):
            raise rows.KeyReused("a sample that has been erased")
        if earlier := action.session.scalars(select(SampleRow).where(SampleRow.id.in_(ids))).all():
            return sorted(earlier, key=lambda sample: ids.index(sample.id))
        person = rows.get(action.session, PersonRow, person_id)
        risk = models.site.settings.identify_risk
        added, overridden = [], []
        for one in prepared:
            pipeline, gallery, one = in_active_version(models, action, one)
            doubt = duplicate(pipeline, gallery, person_id, one.template, risk)
            if doubt := doubt or contradiction(pipeline, gallery, person_id, one):
                if not override:
                    raise doubt
                overridden.append({"code": doubt.code, **doubt.extras})
            added.append(add(action, gallery, person, one))
        record(action, person_id, prepared, overridden=overridden)
        return added


def in_active_version(
    models: Models, action: Action, one: Prepared
) -> tuple[Pipeline, Gallery, Prepared]:
    """The gallery may have switched since the photo was prepared."""
    pipeline, gallery = models.active(action.connection, one.sighting.modality)
    if one.version != gallery.version:
        (template,) = pipeline.extract([one.sighting.region])
        one = replace(one, version=gallery.version, template=template)
    return pipeline, gallery, one


def add(action: Action, gallery: Gallery, person: PersonRow, one: Prepared) -> SampleRow:
    """If it is refused, nothing has been written."""
    if person.consent_withdrawn_at:
        raise Conflict("consent_withdrawn", "This person withdrew consent. Record it anew first.")
    modality = one.sighting.modality
    if len(_hands(gallery, person.id, modality)) >= MAX_SAMPLES:
        detail = f"A person has at most {MAX_SAMPLES} {modality} samples. Delete some first."
        raise Conflict("too_many_samples", detail)
    sample = SampleRow(id=one.id, person_id=person.id, modality=modality, hand=one.hand)
    sample.region = gallery.vault.seal(one.packed, samples.place_of(sample))
    rows.save(action.session, sample)
    gallery.add([(sample.id, person.id)], [one.template])
    return sample


def record(action: Action, person_id: UUID, added: Sequence[Prepared], **facts: object) -> None:
    seen = [one.sighting.glimpse.photo_hash(action.turn.secrets.pepper) for one in added]
    marks.add(action.connection, seen, person_id, enrolled=True)
    data = {"samples": [one.id for one in added], **facts}
    action.record(Event.SAMPLES_ADDED, person=person_id, door=None, outcome=None, **data)


def duplicate(
    pipeline: Pipeline, index: Index[UUID], person_id: UUID | None, template: Template, risk: float
) -> Conflict | None:
    if not pipeline.calibration:
        return None
    evidence = Probe(pipeline, index, template).identify(risk, excluding=person_id)
    if not (found := within_risk([evidence], risk)):
        return None
    detail = f"This {pipeline.recipe.modality} sample matches somebody else's. {OVERRIDE}"
    return Conflict("duplicate_biometric", detail, other_person_id=str(found[0][1]))


def contradiction(
    pipeline: Pipeline, gallery: Gallery, person_id: UUID, photo: Prepared
) -> Conflict | None:
    """It would be a third palm, a second pair of eyes, or not the hand that it is said to be."""
    modality, calibration = pipeline.recipe.modality, pipeline.calibration
    if not (calibration and (hands := _hands(gallery, person_id, modality))):
        return None
    kept, new, hand = gallery.of_samples(hands), photo.template, photo.hand
    own = [(side, kept[sample_id, person_id]) for sample_id, side in hands.items()]

    def fits(one: Template, known: Sequence[Template]) -> bool:
        return bool(known and pipeline.compare_fully(one, known).max() >= calibration.contradiction)

    every = [one for _, one in own]
    same = [one for side, one in own if hand and side == hand]
    other = [one for side, one in own if hand and side not in (hand, None)]
    if same and not fits(new, same):
        why = f"is unlike the person's other {hand} palms"
    elif not same and fits(new, other):
        why = "is the person's other hand"
    elif fits(new, every) or BODIES[modality] > sum(
        not fits(one, every[:index]) for index, one in enumerate(every)
    ):
        return None
    else:
        why = "is unlike the person's others"
    return Conflict("inconsistent_sample", f"This {modality} sample {why}. {OVERRIDE}")


def _hands(gallery: Gallery, person_id: UUID, modality: Modality) -> dict[UUID, str | None]:
    """Of each of the person's samples, oldest first."""
    query = (
        "SELECT id, hand FROM samples WHERE person_id = %s AND modality = %s ORDER BY created_at"
    )
    return dict(gallery.connection.execute(query, [person_id, modality.value]).fetchall())
