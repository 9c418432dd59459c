"""Fitting a calibration to the site's own people, and choosing the calibration that is in force."""

import numpy as np

from app.biometrics.matching.calibration import Calibration, shipped_calibration, strictest_curve
from app.biometrics.matching.cohort import Numbers
from app.biometrics.matching.index import MemoryIndex
from app.biometrics.matching.parameters import CURVE
from app.biometrics.matching.ranking import score_people
from app.biometrics.matching.strangers import StrangerScores
from app.biometrics.pipeline import Pipeline
from app.biometrics.region import Modality
from app.services.callers import Caller
from app.services.event_types import EventType
from app.services.gallery.errors import VersionChanged
from app.services.gallery.schemas import CalibrationPreview, SiteFit
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import direct, recipes, rows
from app.store.gallery import Entry, Gallery
from app.store.tables import CalibrationRow, PipelineRow

MIN_PEOPLE = 100  # 4,950 pairs, which can show a rate of 2 in 1,000

type People = list[list[Entry]]  # a few templates of each


def preview_calibration(
    site: Site, modality: Modality, *, loosen: bool
) -> CalibrationPreview | None:
    """None if the site has too few people. Without `loosen`, the fit is never less strict."""
    with direct.snapshot(site.engine) as connection:
        pipeline, gallery = site.models.active(connection, modality)
        people = _sample_people(pipeline, gallery)
    if len(people) < MIN_PEOPLE:
        return None
    strangers = _stranger_scores(pipeline, people)
    fit = _fit(pipeline, strangers, pipeline.calibration, loosen=loosen)
    preview = CalibrationPreview(fit, {}, {})
    for name, calibration in (("before", pipeline.calibration), ("after", fit.calibration)):
        if calibration:
            preview.strangers[name] = strangers.risks(calibration, len(people))
            calibrated = pipeline.with_calibration(calibration)
            preview.owners[name] = _owner_risks(calibrated, people, gallery.size)
    return preview


def apply_calibration(site: Site, caller: Caller, fit: SiteFit) -> None:
    with site.transaction(caller, lock_gallery=True) as transaction:
        row = rows.find(transaction.session, PipelineRow, fit.version)
        if not row or row.scoring_version != fit.scoring_version:
            raise VersionChanged
        save_fit(transaction, row, fit)


def reset_calibration(site: Site, caller: Caller, modality: Modality) -> None:
    """Go back to the shipped calibration, or to none if the version has none."""
    with site.transaction(caller, lock_gallery=True) as transaction:
        row = recipes.find_active(transaction.session, modality)
        if row and row.calibration_id:
            use_shipped(row)
            transaction.record(EventType.CALIBRATION_CHANGED, version=row.version, calibration=None)


def use_shipped(row: PipelineRow) -> None:
    shipped = shipped_calibration(row.scoring_version)
    row.calibration_id, row.calibration = None, shipped.model_dump(mode="json") if shipped else None


def refit(pipeline: Pipeline, gallery: Gallery) -> SiteFit | None:
    """For a site whose own calibration is for another version. It is no looser than the shipped."""
    people = _sample_people(pipeline, gallery)
    if len(people) < MIN_PEOPLE:
        return None
    shipped = shipped_calibration(pipeline.recipe.scoring_version)
    return _fit(pipeline, _stranger_scores(pipeline, people), shipped, loosen=False)


def save_fit(transaction: Transaction, row: PipelineRow, fit: SiteFit) -> None:
    """Store the fit, and put it into force."""
    curves = fit.calibration.model_dump()
    stored = CalibrationRow(
        version=fit.version, people=fit.people, loosened=fit.loosened, curves=curves
    )
    rows.save(transaction.session, stored)
    row.calibration_id, row.calibration = stored.id, curves
    transaction.record(
        EventType.CALIBRATION_CHANGED,
        calibration=stored.id,
        version=fit.version,
        people=fit.people,
        loosened=fit.loosened,
    )


def _sample_people(pipeline: Pipeline, gallery: Gallery) -> People:
    parameters = pipeline.method.site_calibration
    person_ids = gallery.people(parameters.max_people)
    return [gallery.of_people([person])[: parameters.samples_per_person] for person in person_ids]


def _stranger_scores(pipeline: Pipeline, people: People) -> StrangerScores:
    """Each person's last sample is the probe, and is compared with everybody else's samples."""
    references = [
        entries[: pipeline.method.site_calibration.references_per_person] for entries in people
    ]
    labels = np.repeat(np.arange(len(people)), list(map(len, references)))
    templates = [template for entries in references for _, template in entries]
    scores = [pipeline.score(entries[-1][1], templates, labels, fully=True) for entries in people]
    return StrangerScores.of(scores, np.arange(len(people)), labels)


def _fit(
    pipeline: Pipeline, strangers: StrangerScores, current: Calibration | None, *, loosen: bool
) -> SiteFit:
    """Kinds of comparison that the site has too few of keep their `current` curves."""
    margin, people = pipeline.method.site_calibration.margin, int(strangers.labels.max()) + 1
    plain, cohort = (
        {kind: strictest_curve([curve], margin) for kind, curve in curves.items()}
        for curves in (strangers.curves(), strangers.curves(by_cohort=True))
    )
    fitted = Calibration(
        plain={**current.plain, **plain} if current else plain,
        cohort={**current.cohort, **cohort} if current and current.cohort else {},
        contradiction=current.contradiction if current else -1,
        measured_to=CURVE.min_tail_pairs / (people * (people - 1) / 2),
    )
    if current and not loosen:
        fitted = fitted.no_looser_than(current)
    return SiteFit(pipeline.recipe.scoring_version, pipeline.recipe.version, people, fitted, loosen)


def _owner_risks(pipeline: Pipeline, people: People, gallery_size: int) -> Numbers:
    """For each person with several samples: the lowest risk of one sample against the others.

    The lowest is taken because a left palm is not meant to match the same person's right palm.
    """
    owners, first_templates = zip(*(entries[0] for entries in people), strict=True)
    everybody, risks = MemoryIndex(owners, first_templates), []
    for entries in (entries for entries in people if len(entries) > 1):
        rates = []
        for position, (owner, probe) in enumerate(entries):
            cohort = [
                entry for entry in pipeline.method.cohort(everybody, probe) if entry[0] != owner
            ]
            shortlist = entries[:position] + entries[position + 1 :] + cohort
            evidence = score_people(pipeline, probe, shortlist, gallery_size, enrolled=len(people))
            rates.append(evidence.people[owner].false_match_rate)
        risks.append(gallery_size * min(rates))
    return np.array(risks)
