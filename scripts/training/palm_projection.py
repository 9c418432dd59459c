"""Fit the projection that shortens IHOL, on Tongji's training palms.

python -m scripts.training.palm_projection SETS
"""

from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from rich.progress import track

from app.biometrics import weights
from app.biometrics.geometry import Window, grey
from app.biometrics.image import decode
from app.biometrics.palm.aligned import LineFilters, root_histograms
from app.biometrics.palm.filters import PALM_PX
from app.biometrics.projection import discriminant
from app.biometrics.tensors import as_batch
from scripts.training.loop import SEED

DIMENSIONS = 256
QUARTER_TURNS = (0, 0, 1, 3)  # other cropping tools turn the palm on its side
SHIFT_PX, TURN, ZOOM = 6.0, 0.07, 0.06  # standard deviations of the crop errors to ignore


def main(sets: Path, out: Path = weights.FOLDER) -> None:
    rng, respond = np.random.default_rng(SEED), LineFilters(torch.device("cpu"))
    rows, labels = [], []
    for number, folder in enumerate(track(sorted(sets.glob("tongji/train/*")))):
        palms = [grey(decode(file.read_bytes())) for file in sorted(folder.iterdir())]
        for turns in QUARTER_TURNS:
            cuts = []
            for palm in palms[rng.integers(2) :: 2]:
                centre = rng.normal(PALM_PX / 2, SHIFT_PX, 2).astype(np.float32)
                angle, step = rng.normal(turns * np.pi / 2, TURN), rng.lognormal(-0.05, ZOOM)
                cuts.append(
                    Window(centre, angle, step, (PALM_PX,) * 2).cut(palm, cv2.BORDER_REFLECT)
                )
            rows.append(root_histograms(respond(as_batch(np.stack(cuts)))))
            labels += [4 * number + turns] * len(cuts)
    projection = discriminant(torch.cat(rows), torch.tensor(labels), DIMENSIONS)
    weights.save(projection.tensors(), out / "palm_projection.safetensors")


if __name__ == "__main__":
    typer.run(main)
