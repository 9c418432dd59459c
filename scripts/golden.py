"""The templates and scores of a few generated photos, with the versions that gave them.

python -m scripts.golden

This rewrites tests/biometrics/golden.json, which a test compares with today's results. It refuses
if values have moved while their version has not.
"""

import json
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, TypeAdapter

from app.biometrics.image import Pixels
from app.biometrics.locator import Locator
from app.biometrics.matching.calibration import shipped_calibration
from app.biometrics.matching.index import MemoryIndex
from app.biometrics.matching.search import Probe
from app.biometrics.method import Runtime
from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import shipped_recipe
from app.biometrics.region import Modality, Region
from app.biometrics.template import Template
from app.evaluation.synthetic import hand, palm
from app.settings import Settings
from scripts.portraits import face

FILE = Path(__file__).parents[1] / "tests" / "biometrics" / "golden.json"
METHODS = {
    "palm default": (Modality.PALM, "default"),
    "palm training-free": (Modality.PALM, "default:shortlist=training-free"),
    "palm ihol": (Modality.PALM, "ihol"),
    "palm hol": (Modality.PALM, "hol"),
    "palm hog": (Modality.PALM, "hog"),
    "eyes default": (Modality.PERIOCULAR, "default"),
    "eyes hog-gender": (Modality.PERIOCULAR, "hog-cnn-gender:features=hog+gender"),
}
SUMMARY_SIZE = 24
# Other processors round differently, and most of all in the eyes' int8 network.
TEMPLATE_TOLERANCE = {Modality.PALM: 0.01, Modality.PERIOCULAR: 0.06}  # relative to the length
SCORE_TOLERANCE = {Modality.PALM: 0.003, Modality.PERIOCULAR: 0.015}


class Golden(BaseModel):
    version: str
    scoring_version: str
    templates: list[list[float]]  # see `_summary`
    scores: list[float]


GOLDENS = TypeAdapter(dict[str, Golden])


def measure(name: str, locator: Locator) -> Golden:
    """Templates come from fixed regions. Scores come from whole photos, so they cover locating."""
    (modality, method), settings = METHODS[name], Settings()
    recipe = shipped_recipe(modality, method, settings)
    runtime = Runtime(torch.device("cpu"), settings.model_dir)
    pipeline = Pipeline(recipe, runtime, shipped_calibration(recipe.scoring_version))
    templates = pipeline.extract(_fixed_regions(modality))

    def extract(photos: list[Pixels]) -> list[Template]:
        return pipeline.extract([locator(photo, modality, cropped=False) for photo in photos])

    take = hand if modality is Modality.PALM else face
    index = MemoryIndex([0, 0, 1], extract([take(0, 0), take(0, 1), take(1, 0)]))
    probes = (Probe(pipeline, index, template) for template in extract([take(0, 2), take(1, 2)]))
    evidence = [probe.identify(settings.identify_risk) for probe in probes]
    return Golden(
        version=recipe.version,
        scoring_version=recipe.scoring_version,
        templates=[summary for template in templates for summary in _summaries(template, modality)],
        scores=[
            round(photo.people[person].similarity, 4) for photo in evidence for person in (0, 1)
        ],
    )


def unversioned_changes(name: str, old: Golden, new: Golden) -> list[str]:
    """What has moved although its version has not."""
    modality, changes = METHODS[name][0], []
    if new.version == old.version:
        distances = np.linalg.norm(np.subtract(new.templates, old.templates), axis=1)
        if (distances > TEMPLATE_TOLERANCE[modality] * np.linalg.norm(old.templates, axis=1)).any():
            changes.append(f"{name}: templates moved. Raise the revision of `template_inputs`.")
    if new.scoring_version == old.scoring_version and not np.allclose(
        new.scores, old.scores, rtol=0, atol=SCORE_TOLERANCE[modality]
    ):
        changes.append(f"{name}: scores moved. Raise the revision of the stage that moved them.")
    return changes


def _fixed_regions(modality: Modality) -> list[Region]:
    if modality is Modality.PALM:
        return [Region(palm(person), 128, np.zeros((0, 2), np.float32)) for person in (0, 1)]
    corners = np.array([[193, 204], [235, 204], [281, 204], [323, 204]], np.float32)
    return [Region(face(person), 88, corners) for person in (0, 1)]


def _summaries(template: Template, modality: Modality) -> list[list[float]]:
    """Random projections of the vector and the detail. They keep distances, and are short."""
    parts = [template.vector]
    if template.detail:
        detail_type = np.int8 if modality is Modality.PALM else np.float16
        parts.append(np.frombuffer(template.detail, detail_type).astype(np.float32))
    # RandomState, because its numbers are the same in every release of numpy.
    matrices = (np.random.RandomState(0).randn(SUMMARY_SIZE, len(part)) for part in parts)
    return [(matrix @ part).round(4).tolist() for matrix, part in zip(matrices, parts, strict=True)]


def main() -> None:
    locator = Locator(Settings())
    old = GOLDENS.validate_json(FILE.read_bytes()) if FILE.exists() else {}
    new = {name: measure(name, locator) for name in METHODS}
    changes = [
        change
        for name in old.keys() & new.keys()
        for change in unversioned_changes(name, old[name], new[name])
    ]
    if changes:
        raise SystemExit("\n".join(changes))
    lines = (f"  {json.dumps(name)}: {golden.model_dump_json()}" for name, golden in new.items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
