"""Adding samples to a person: all of a request's, or none."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy.orm import Session

from app.biometrics.matching.decision import passing
from app.biometrics.matching.ranking import weigh
from app.biometrics.method import Template
from app.biometrics.pipeline import SHORTLIST, Pipeline
from app.biometrics.region import Modality, Region
from app.errors import Conflict
from app.services import people
from app.services.site import Site
from app.store.database import hold_gallery
from app.store.gallery import Gallery
from app.store.samples import new_sample
from app.store.tables import SampleRow

MAX_SAMPLES = 20  # of one modality, so that one person cannot fill a shortlist
BODIES = {Modality.PALM: 2, Modality.PERIOCULAR: 1}  # two palms, and one pair of eyes
OVERRIDE = "If that is right, send it again with `override=true`."


def enrol(
    site: Site,
    session: Session,
    person_id: UUID,
    regions: Sequence[tuple[Modality, Region]],
    *,
    override: bool,
) -> list[SampleRow]:
    hold_gallery(session)  # or two enrolments of one palm could each miss the other
    people.get(session, person_id, lock=True)
    added = []
    for modality, region in regions:
        pipeline = site.pipelines.active(session, modality)
        gallery = site.gallery(session, pipeline.recipe.version)
        (template,) = pipeline.describe([region])
        own = [one for _, one in gallery.of_people([person_id])]
        if len(own) >= MAX_SAMPLES:
            detail = f"A person has at most {MAX_SAMPLES} {modality} samples. Delete some first."
            raise Conflict("too_many_samples", detail)
        if not override:
            _refuse_duplicate(pipeline, gallery, person_id, template, site.settings.identify_risk)
            _refuse_contradiction(pipeline, own, template)
        sample = new_sample(site.vault, person_id, modality, region)
        session.add(sample)
        session.flush()
        gallery.add([sample], [template])
        added.append(sample)
    return added


def _refuse_duplicate(
    pipeline: Pipeline, gallery: Gallery, person_id: UUID, template: Template, risk: float
) -> None:
    others = [entry for entry in gallery.nearest(template, SHORTLIST) if entry[0] != person_id]
    if found := passing([weigh(pipeline, template, others, gallery.size())], risk):
        detail = f"This {pipeline.recipe.modality} sample matches somebody else's. {OVERRIDE}"
        raise Conflict("duplicate_biometric", detail, other_person_id=str(found[0][1]))


def _refuse_contradiction(pipeline: Pipeline, own: Sequence[Template], template: Template) -> None:
    """Refuse what would be a third palm, or a second pair of eyes."""
    modality, calibration = pipeline.recipe.modality, pipeline.calibration
    if calibration is None:
        return

    def is_new(one: Template, known: Sequence[Template]) -> bool:
        return not known or pipeline.compare(one, known).max() < calibration.contradiction

    if is_new(template, own):
        bodies = sum(is_new(one, own[:index]) for index, one in enumerate(own))
        if bodies >= BODIES[modality]:
            detail = f"This {modality} sample is unlike the person's others. {OVERRIDE}"
            raise Conflict("inconsistent_sample", detail)
