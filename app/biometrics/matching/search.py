"""Looking for a request's photos in a gallery, whether it is in Postgres or in memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from app.biometrics.image import Floats
from app.biometrics.matching.decision import Evidence, passing
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.parameters import SEARCH
from app.biometrics.matching.ranking import rank, rescored_by_svm, weigh
from app.biometrics.method import Template
from app.biometrics.pipeline import Pipeline

GLANCE = 8  # templates


class Index[Person](Protocol):
    @property
    def size(self) -> int:
        """In templates."""

    def nearest(
        self, vectors: Floats, count: int, matcher: Matcher, *, whole_people: bool
    ) -> list[tuple[Person, Template]]:
        """The templates nearest to any of the vectors, and if asked their owners' other ones."""

    def of_people(
        self, people: Collection[Person], *, details: bool = True
    ) -> list[tuple[Person, Template]]: ...


@dataclass(frozen=True)
class Probe[Person]:
    pipeline: Pipeline
    index: Index[Person]
    template: Template

    def against_everybody(
        self,
        risk: float,
        matcher: Matcher = Matcher.COSINE,
        top_k: int = 1,
        but: Person | None = None,
    ) -> Evidence[Person]:
        """A dear comparison looks at the nearest few, and further only while there is doubt."""

        def among(vectors: Floats, count: int) -> Evidence[Person]:
            found = [one for one in self._nearest(vectors, count, matcher) if one[0] != but]
            return weigh(self.pipeline, self.template, found, self.index.size, matcher)

        vector, views = self.template.vector[None], self.template.views
        count, few = max(SEARCH.shortlist_size, 3 * top_k), max(GLANCE, 2 * top_k)
        if self.pipeline.method.reranks and self.index.size > few:
            glance = among(vector, few)
            if len(glance.people) >= max(SEARCH.contenders, top_k) and passing([glance], risk**2):
                return glance
        first = among(vector, count)
        if views is None or self.index.size <= count or passing([first], risk):
            return first
        both = [*first.people.items(), *among(views, count).people.items()]
        return replace(first, people=dict(sorted(both, key=lambda one: one[1].similarity)))

    def against(
        self, people: Collection[Person], matcher: Matcher = Matcher.COSINE, searched: int = 0
    ) -> Evidence[Person]:
        """Only these people could have matched, unless `searched` says that more could."""
        entries = self.index.of_people(people)
        searched = searched or len(entries)
        if entries and self.pipeline.method.by_cohort:
            cohort = self._nearest(
                self.template.vector[None], SEARCH.shortlist_size, Matcher.COSINE
            )
            entries += [one for one in cohort if one[0] not in people]
        seen = weigh(
            self.pipeline, self.template, entries, searched, matcher, enrolled=self.index.size
        )
        return replace(seen, people={who: one for who, one in seen.people.items() if who in people})

    def by_svm(self, evidence: Evidence[Person]) -> Evidence[Person]:
        theirs = self.index.of_people(evidence.people.keys(), details=False)
        return rescored_by_svm(evidence, self.template, theirs)

    def _nearest(
        self, vectors: Floats, count: int, matcher: Matcher
    ) -> list[tuple[Person, Template]]:
        return self.index.nearest(vectors, count, matcher, whole_people=self.pipeline.method.pools)


def search[Person](
    probes: Sequence[Probe[Person]],
    risk: float,
    matcher: Matcher = Matcher.COSINE,
    top_k: int = 1,
    but: Person | None = None,
) -> list[Evidence[Person]]:
    """What each photo of a request says about everybody, or everybody `but` one."""
    photos = [probe.against_everybody(risk, matcher, top_k, but) for probe in probes]
    if len(probes) > 1:  # one photo's favourite may be missing from another's shortlist
        count = max(SEARCH.contenders, top_k)
        people = {one.person for photo in photos for one in rank([photo], Matcher.COSINE, count)}
        photos = [probe.against(people, matcher, probe.index.size) for probe in probes]
    if matcher is Matcher.SVM:
        photos = [probe.by_svm(photo) for probe, photo in zip(probes, photos, strict=True)]
    return photos
