"""Measure the false-match rate of the default eye method within groups of strangers.

python -m scripts.training.eye_groups SETS/fairface/strangers

The folder has one subfolder for each group, and one photo of each person. A person who appears
twice counts as a false match, so the rates are upper bounds.
"""

from pathlib import Path

import numpy as np
import typer

from app.biometrics.matching.calibration import Calibration
from app.biometrics.pipeline import Pipeline
from app.biometrics.region import Modality
from app.biometrics.template import Template
from app.evaluation.extraction import Extractor
from app.evaluation.protocol import Shot
from app.settings import CACHE_DIR, Settings

STATED_RATES = (1e-2, 1e-3, 1e-4)
COMMON_RATE = 1e-3  # of all groups' pairs together; it sets one threshold to compare groups at


def compare_pairs(pipeline: Pipeline, templates: list[Template]) -> tuple[np.ndarray, np.ndarray]:
    """Every pair's score, and its stated false-match rate without a cohort."""
    assert pipeline.calibration
    plain: Calibration = pipeline.calibration.model_copy(update={"cohort": {}})
    scores, rates = [], []
    for count, probe in enumerate(templates[1:], 1):
        labels = np.arange(count)
        row, missing = pipeline.score(probe, templates[:count], labels)
        scores.append(row)
        rates.append(plain.false_match_rates(row[None], missing[None], labels, count, count)[0])
    return np.concatenate(scores), np.concatenate(rates)


def main(folder: Path) -> None:
    extractor = Extractor(
        Settings(), Modality.PERIOCULAR, cropped=False, cache_dir=CACHE_DIR / "features"
    )
    pipeline, groups = extractor.pipeline("default"), {}
    for group in sorted(folder.iterdir()):
        features = extractor.features(
            pipeline, [Shot(path.stem, path) for path in sorted(group.iterdir())]
        )
        templates = [feature for feature in features if isinstance(feature, Template)]
        distorted = sum(feature == "eyes_distorted" for feature in features)
        title = f"{group.name}: {len(templates)} of {len(features)} usable, {distorted} distorted"
        groups[title] = compare_pairs(pipeline, templates)

    threshold = np.quantile(np.concatenate([row for row, _ in groups.values()]), 1 - COMMON_RATE)
    print(f"Observed over stated at {STATED_RATES}; and over {COMMON_RATE:g} at {threshold:.3f}")
    for title, (scores, rates) in groups.items():
        ratios = [f"{(rates <= rate).mean() / rate:.2f}" for rate in STATED_RATES]
        print(title, *ratios, f"{(scores > threshold).mean() / COMMON_RATE:.2f}", sep="\t")


if __name__ == "__main__":
    typer.run(main)
