"""Fitting a calibration to a site's own gallery."""

from dataclasses import dataclass

import numpy as np

from app.biometrics.matching.calibration import Calibration, shipped_calibration, strictest_curve
from app.biometrics.matching.cohort import Numbers
from app.biometrics.matching.parameters import CURVE
from app.biometrics.matching.ranking import score_people
from app.biometrics.matching.strangers import StrangerScores
from app.biometrics.pipeline import Pipeline
from app.biometrics.region import Modality
from app.errors import Conflict
from app.services.action import Action, Event
from app.services.callers import Caller
from app.services.models import Models
from app.store import recipes
from app.store.direct import snapshot
from app.store.gallery import Entry, Gallery
from app.store.tables import CalibrationRow, PipelineRow

MIN_PEOPLE = 100  # 4,950 pairs, which show a rate of 2 in 1,000
MAX_PEOPLE = {True: 200, False: 1000}  # by whether the method aligns each pair, which is slow
SAMPLES_EACH = 3
MARGIN = 1.1  # on Fisher's z: strangers at the door are not exactly the people who were enrolled


@dataclass(frozen=True)
class Fit:
    version: str
    people: int
    calibration: Calibration
    loosened: bool


@dataclass(frozen=True)
class Study:
    """A fit, and the risks that are stated for attempts before and after it."""

    fit: Fit
    strangers: dict[str, Numbers]
    owners: dict[str, Numbers]


def study(models: Models, modality: Modality, *, loosen: bool) -> Study | None:
    """None if the site has too few people. Unless it may `loosen`, no new score passes."""
    with snapshot(models.site.engine) as connection:
        pipeline, gallery = models.active(connection, modality)
        people = _sampled(pipeline, gallery)
    if len(people) < MIN_PEOPLE:
        return None
    pairs = _pairs(pipeline, people)
    fit = _fit(pipeline, pairs, pipeline.calibration, loosen)
    both = {"before": pipeline.calibration, "after": fit.calibration}
    calibrations = {name: one for name, one in both.items() if one}
    return Study(
        fit,
        {name: pairs.risks(one, len(people)) for name, one in calibrations.items()},
        {
            name: _owners(pipeline.with_calibration(one), people, gallery.size)
            for name, one in calibrations.items()
        },
    )


def refit(pipeline: Pipeline, gallery: Gallery, present: Calibration | None) -> Fit | None:
    """The same fit, for a version that is about to replace one that the site had calibrated."""
    people = _sampled(pipeline, gallery)
    if len(people) < MIN_PEOPLE:
        return None
    return _fit(pipeline, _pairs(pipeline, people), present, loosen=False)


def apply(models: Models, caller: Caller, fit: Fit) -> None:
    with models.site.action(caller, gallery=True) as action:
        if not (row := action.session.get(PipelineRow, fit.version)):
            raise Conflict("version_changed", "The gallery was re-embedded meanwhile. Try again.")
        put_in_force(action, row, fit)


def reset(models: Models, caller: Caller, modality: Modality) -> None:
    """Go back to the shipped calibration, or to none if the version has none."""
    with models.site.action(caller, gallery=True) as action:
        if (row := recipes.find(action.session, modality, active=True)) and row.calibration_id:
            row.calibration_id, row.calibration = None, shipped(row.version)
            action.record(Event.CALIBRATION_CHANGED, version=row.version, calibration=None)


def shipped(version: str) -> dict[str, object] | None:
    calibration = shipped_calibration(version)
    return calibration.model_dump(mode="json") if calibration else None


def put_in_force(action: Action, row: PipelineRow, fit: Fit) -> None:
    facts = {"version": fit.version, "people": fit.people, "loosened": fit.loosened}
    kept = CalibrationRow(curves=fit.calibration.model_dump(), **facts)
    action.session.add(kept)
    action.session.flush()
    row.calibration_id, row.calibration = kept.id, kept.curves
    action.record(Event.CALIBRATION_CHANGED, calibration=kept.id, **facts)  # type: ignore[arg-type]


def _sampled(pipeline: Pipeline, gallery: Gallery) -> list[list[Entry]]:
    """A few samples each of some people."""
    ids = gallery.people(MAX_PEOPLE[pipeline.method.reranks])
    return [gallery.of_people([one])[:SAMPLES_EACH] for one in ids]


def _pairs(pipeline: Pipeline, people: list[list[Entry]]) -> StrangerScores:
    """Each person's last sample, as a stranger against everybody's others."""
    kept = [own[:1] if pipeline.method.reranks else own for own in people]
    labels = np.repeat(np.arange(len(kept)), list(map(len, kept)))
    templates = [template for own in kept for _, template in own]
    rows = [pipeline.score(own[-1][1], templates, labels, fully=True) for own in people]
    return StrangerScores.of(rows, np.arange(len(people)), labels)


def _fit(
    pipeline: Pipeline, pairs: StrangerScores, present: Calibration | None, loosen: bool
) -> Fit:
    plain, cohort = (
        {kind: strictest_curve([curve], MARGIN) for kind, curve in curves.items()}
        for curves in (pairs.curves(), pairs.curves(by_cohort=True))
    )
    people = int(pairs.labels.max()) + 1
    fitted = Calibration(
        plain={**present.plain, **plain} if present else plain,
        cohort={**present.cohort, **cohort} if present and present.cohort else {},
        contradiction=present.contradiction if present else -1,
        measured_to=CURVE.min_tail_pairs / (people * (people - 1) / 2),
    )
    if present and not loosen:
        fitted = fitted.no_looser_than(present)
    return Fit(pipeline.recipe.version, people, fitted, loosen)


def _owners(pipeline: Pipeline, people: list[list[Entry]], size: int) -> Numbers:
    """The lowest risk stated for any of a person's samples against their others.

    The lowest, because a person's left palm is not meant to match their right.
    """
    cohort = [own[0] for own in people] if pipeline.method.by_cohort else []
    risks = []
    for own in (own for own in people if len(own) > 1):
        who, others = own[0][0], [one for one in cohort if one[0] != own[0][0]]
        each = (
            score_people(
                pipeline, probe, own[:n] + own[n + 1 :] + others, size, enrolled=len(people)
            )
            for n, (_, probe) in enumerate(own)
        )
        risks.append(size * min(evidence.people[who].false_match_rate for evidence in each))
    return np.array(risks)
