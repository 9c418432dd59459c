"""Identifying somebody among everybody, or verifying one claim."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from sqlalchemy.orm import Session

from app.biometrics.matching.decision import Decision, Evidence, decide
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.ranking import Candidate, rank, rescored_by_svm, weigh
from app.biometrics.method import Template
from app.biometrics.pipeline import SHORTLIST, Pipeline
from app.biometrics.region import Modality, Region
from app.services import people
from app.services.site import Site
from app.store.gallery import Gallery
from app.store.tables import PersonRow

Regions = Sequence[tuple[Modality, Region]]

CONTENDERS = 3  # of each photo, who are then compared with all the photos of a request


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    person: PersonRow | None
    candidates: list[tuple[PersonRow, Candidate[UUID]]]


@dataclass(frozen=True)
class _Probe:
    pipeline: Pipeline
    gallery: Gallery
    template: Template

    def against_everybody(self, matcher: Matcher, top_k: int) -> Evidence[UUID]:
        shortlist = self.gallery.nearest(self.template, max(SHORTLIST, 3 * top_k), matcher)
        return weigh(self.pipeline, self.template, shortlist, self.gallery.size(), matcher)

    def against(self, ids: Collection[UUID], matcher: Matcher = Matcher.COSINE) -> Evidence[UUID]:
        theirs = self.gallery.of_people(ids)
        return weigh(self.pipeline, self.template, theirs, len(theirs), matcher)

    def by_svm(self, evidence: Evidence[UUID]) -> Evidence[UUID]:
        theirs = self.gallery.of_people(evidence.people.keys(), details=False)
        return rescored_by_svm(evidence, self.template, theirs)


def identify(
    site: Site, session: Session, regions: Regions, matcher: Matcher, top_k: int
) -> Outcome:
    probes = _probes(site, session, regions)
    photos = [probe.against_everybody(matcher, top_k) for probe in probes]
    if len(probes) > 1:  # one photo's favourite may be missing from another's shortlist
        count = max(CONTENDERS, top_k)
        ids = {one.person for photo in photos for one in rank([photo], Matcher.COSINE)[:count]}
        photos = [
            replace(probe.against(ids, matcher), searched=photo.searched)
            for probe, photo in zip(probes, photos, strict=True)
        ]
    if matcher is Matcher.SVM:
        photos = [probe.by_svm(photo) for probe, photo in zip(probes, photos, strict=True)]
    return _outcome(session, photos, site.settings.identify_risk, rank(photos, matcher)[:top_k])


def verify(site: Site, session: Session, regions: Regions, person_id: UUID | None) -> Outcome:
    """A claim to be somebody unknown is a plain `no_match`, which gives nothing away."""
    ids = [person_id] if person_id else []
    photos = [probe.against(ids) for probe in _probes(site, session, regions)]
    return _outcome(session, photos, site.settings.verify_risk, [])


def _probes(site: Site, session: Session, regions: Regions) -> list[_Probe]:
    probes = []
    for modality in dict.fromkeys(modality for modality, _ in regions):
        pipeline = site.pipelines.active(session, modality)
        gallery = site.gallery(session, pipeline.recipe.version)
        templates = pipeline.describe([region for kind, region in regions if kind is modality])
        probes += [_Probe(pipeline, gallery, template) for template in templates]
    return probes


def _outcome(
    session: Session, photos: Sequence[Evidence[UUID]], risk: float, ranking: list[Candidate[UUID]]
) -> Outcome:
    decision, matched = decide(photos, risk)
    rows = people.by_id(session, [one.person for one in ranking] + ([matched] if matched else []))
    person = rows[matched] if matched else None
    # Suspended people are searched too, or they could pass for a look-alike who is not.
    if person and not person.active:
        decision, person = Decision.NO_MATCH, None
    return Outcome(decision, person, [(rows[one.person], one) for one in ranking])
