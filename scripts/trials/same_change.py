"""Count who is matched when the same change is made to everybody's photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

from PIL import Image

from app.biometrics.image import Pixels, decode
from app.biometrics.locator import Locator
from app.biometrics.matching.decision import decide
from app.biometrics.matching.index import MemoryIndex
from app.biometrics.matching.search import Probe, search
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality
from app.biometrics.template import Template
from app.evaluation.extraction import Extractor
from app.settings import Settings

type Templates = Sequence[Template | None]  # by person; None where the photo was refused


@dataclass(frozen=True)
class Count:
    hits: int
    tries: int

    def __str__(self) -> str:
        return f"{self.hits}/{self.tries}"


class Trial:
    """The server's own steps and default risk, without a database."""

    def __init__(self, modality: Modality, *, cropped: bool = False) -> None:
        self._settings, self._modality, self._cropped = Settings(), modality, cropped
        self.locate = Locator(self._settings)
        self._extractor = Extractor(self._settings, modality, cropped=cropped, cache_dir=None)
        self.pipeline = self._extractor.pipeline("default")

    def templates(self, photos: Sequence[Pixels]) -> Templates:
        return self._extractor.in_batches(lambda batch: [*map(self._template, batch)], photos, "")

    def _template(self, photo: Pixels) -> Template | None:
        Image.fromarray(photo).save(file := BytesIO(), "JPEG", quality=92)
        try:
            region = self.locate(decode(file.getvalue()), self._modality, cropped=self._cropped)
        except UnusablePhoto:
            return None
        (template,) = self.pipeline.extract([region])
        return None if template.refusal else template

    def owners(self, gallery: Templates, probes: Templates) -> Count:
        """Everybody is enrolled. A refused photo counts as a miss."""
        index = self._index(gallery, range(len(gallery)))
        matched = [
            self._matched_person(index, probe) == person for person, probe in enumerate(probes)
        ]
        return Count(sum(matched), len(probes))

    def strangers(self, gallery: Templates, probes: Templates, enrolled: int) -> Count:
        """Enrol each group of `enrolled` people in turn, and use everybody else as probes."""
        matched = []
        for first in range(0, len(gallery) - enrolled + 1, enrolled):
            index = self._index(gallery, members := range(first, first + enrolled))
            others = (probe for person, probe in enumerate(probes) if person not in members)
            matched += [self._matched_person(index, probe) is not None for probe in others]
        return Count(sum(matched), len(matched))

    def _index(self, gallery: Templates, people: range) -> MemoryIndex[int]:
        usable = {person: template for person in people if (template := gallery[person])}
        return MemoryIndex(list(usable), list(usable.values()))

    def _matched_person(self, index: MemoryIndex[int], probe: Template | None) -> int | None:
        if not (probe and index.size):
            return None
        risk = self._settings.identify_risk
        return decide(search([Probe(self.pipeline, index, probe)], risk), risk)[1]
