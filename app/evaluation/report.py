"""One self-contained HTML page: figures, plots and the worst errors."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader
from PIL import Image

from app.biometrics.image import decode
from app.biometrics.refusals import UnusablePhoto
from app.evaluation import plots
from app.evaluation.alterations import Alteration
from app.evaluation.extraction import Extractor
from app.evaluation.metrics import own_and_others
from app.evaluation.protocol import Shot
from app.evaluation.results import Result, headings

WORST = 6
THUMBNAIL_PX = 200


@dataclass(frozen=True)
class Case:
    caption: str
    pictures: list[tuple[str, str]]  # (label, data URL)


def write_report(
    extractor: Extractor, results: Sequence[Result], notes: Sequence[str], file: Path
) -> None:
    environment = Environment(loader=PackageLoader("app.evaluation", "."), autoescape=True)
    environment.filters["svg"] = lambda svg: _data_url("image/svg+xml", svg)
    page = environment.get_template("report.html.jinja").render(
        modality=extractor.modality,
        risk=extractor.settings.identify_risk,
        results=results,
        headings=headings(results),
        notes=notes,
        plots=plots,
        worst=lambda result: _worst_cases(extractor, result),
    )
    file.write_text(page, "utf-8", "replace")


def _worst_cases(extractor: Extractor, result: Result) -> dict[str, list[Case]]:
    scores, run = result.scores, result.scores.run
    probes, people = run.protocol.probes, run.protocol.people
    mates, others = own_and_others(scores.scores, scores.truth)

    def picture(shot: Shot, alteration: Alteration | None) -> tuple[str, str]:
        return f"{shot.person}/{shot.path.name}", _thumbnail(extractor, shot, alteration)

    def pair(row: int, column: int) -> Case:
        enrolled = next(shot for shot in run.protocol.gallery if shot.person == people[column])
        score = scores.scores[row, column]
        pictures = [picture(probes[row], run.alter_probes), picture(enrolled, run.alter_gallery)]
        return Case(f"Score {score:.3f}" if np.isfinite(score) else "Not compared", pictures)

    weakest = [row for row in np.argsort(mates) if scores.usable[row] and scores.truth[row] >= 0]
    closest = [row for row in np.argsort(-others.max(1))[:WORST] if np.isfinite(others[row].max())]
    unusable = [probes[row] for row in np.flatnonzero(~scores.usable)[:WORST]]
    return {
        "Closest strangers": [pair(row, int(others[row].argmax())) for row in closest],
        "Weakest owners": [pair(row, scores.truth[row]) for row in weakest[:WORST]],
        "Unusable probes": [
            Case(str(extractor.region(probe)), [picture(probe, None)]) for probe in unusable
        ],
    }


def _thumbnail(extractor: Extractor, shot: Shot, alteration: Alteration | None) -> str:
    """The region that was compared, or the whole photo if none was found."""
    region = extractor.region(shot)
    try:
        if isinstance(region, str):
            pixels = decode(shot.path.read_bytes())
        else:
            pixels = (alteration(region) if alteration else region).pixels
    except UnusablePhoto:
        return ""
    image, jpeg = Image.fromarray(pixels), BytesIO()
    image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    image.save(jpeg, "JPEG", quality=85)
    return _data_url("image/jpeg", jpeg.getvalue())


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"
