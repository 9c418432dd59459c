"""Searching a gallery for the photos of one request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from app.biometrics.image import Floats
from app.biometrics.matching.decision import Evidence, within_risk
from app.biometrics.matching.index import Index
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.parameters import SEARCH
from app.biometrics.matching.ranking import rank, rescored_by_svm, score_people
from app.biometrics.pipeline import Pipeline
from app.biometrics.template import Template


@dataclass(frozen=True)
class Probe[Person]:
    """One photo's template, with the gallery to search and the pipeline to compare with."""

    pipeline: Pipeline
    index: Index[Person]
    template: Template

    def identify(
        self,
        risk_level: float,
        matcher: Matcher = Matcher.COSINE,
        top_k: int = 1,
        excluding: Person | None = None,
    ) -> Evidence[Person]:
        """Search the whole gallery. The search widens step by step until somebody matches."""
        method, gallery_size = self.pipeline.method, self.index.size

        def score_nearest(vectors: Floats, count: int) -> Evidence[Person]:
            nearest = method.shortlist(self.index, vectors, count, matcher)
            shortlist = [entry for entry in nearest if entry[0] != excluding]
            return score_people(self.pipeline, self.template, shortlist, gallery_size, matcher)

        vector, views = self.template.vector[None], self.template.views
        for count in method.quick_shortlist_sizes(top_k):
            if gallery_size > count:
                quick = score_nearest(vector, count)
                has_enough_people = len(quick.people) >= max(SEARCH.contenders, top_k)
                if has_enough_people and within_risk([quick], risk_level**2):
                    return quick
        count = max(SEARCH.shortlist_size, 3 * top_k)
        evidence = score_nearest(vector, count)
        if views is None or gallery_size <= count or within_risk([evidence], risk_level):
            return evidence
        scores = [*evidence.people.items(), *score_nearest(views, count).people.items()]
        # For a person who is in both, the later and so the higher score stays.
        return replace(evidence, people=dict(sorted(scores, key=lambda pair: pair[1].similarity)))

    def compare_with(
        self, people: Collection[Person], matcher: Matcher = Matcher.COSINE, searched: int = 0
    ) -> Evidence[Person]:
        """Score only these people. If they were found by a search, `searched` is its size."""
        entries = self.index.of_people(people)
        searched = searched or len(entries)
        if entries:
            cohort = self.pipeline.method.cohort(self.index, self.template)
            entries += [entry for entry in cohort if entry[0] not in people]
        evidence = score_people(
            self.pipeline, self.template, entries, searched, matcher, enrolled=self.index.size
        )
        scores = {person: score for person, score in evidence.people.items() if person in people}
        return replace(evidence, people=scores)

    def rescore_by_svm(self, evidence: Evidence[Person]) -> Evidence[Person]:
        entries = self.index.of_people(evidence.people.keys(), details=False)
        return rescored_by_svm(evidence, self.template, entries)


def search[Person](
    probes: Sequence[Probe[Person]],
    risk_level: float,
    matcher: Matcher = Matcher.COSINE,
    top_k: int = 1,
    excluding: Person | None = None,
) -> list[Evidence[Person]]:
    """Each photo's scores against the people whom it is most like."""
    results = [probe.identify(risk_level, matcher, top_k, excluding) for probe in probes]
    if len(probes) > 1:  # the best person of one photo may be missing from another's shortlist
        count = max(SEARCH.contenders, top_k)
        best = (rank([photo], Matcher.COSINE, count) for photo in results)
        people = {candidate.person for candidates in best for candidate in candidates}
        results = [probe.compare_with(people, matcher, probe.index.size) for probe in probes]
    if matcher is Matcher.SVM:
        results = [
            probe.rescore_by_svm(photo) for probe, photo in zip(probes, results, strict=True)
        ]
    return results
