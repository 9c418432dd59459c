"""Fit each part's projection, and its share of the fused score, and the crowds.

python -m scripts.training.eye_fusion WORK
"""

import itertools
from pathlib import Path

import numpy as np
import torch
import typer
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn import functional

from app.biometrics import weights
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.fused import PARTS, Parts, join_parts, subtract_crowds
from app.biometrics.periocular.parameters import FUSION
from app.biometrics.projection import discriminant
from scripts.training.faces import Faces
from scripts.training.loop import SEED
from scripts.training.validation import Validation

# Each part's size, and how gently its variation within a person is whitened.
SHAPES = {"network": (256, 100.0), "hog": (64, 0.1), "gender": (32, 0.1)}
FITTING_PEOPLE, PHOTOS_EACH = 800, 6
CROWDS, MIN_CROWD = 96, 10  # the mean of a smaller crowd is too close to one person's template
SHARES = (0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3)  # tried for HOG, and for the gender features


@torch.inference_mode()
def main(work: Path, out: Path = weights.FOLDER) -> None:
    faces, rng = Faces.load(work), np.random.default_rng(SEED)
    parts = Parts(weights.read_shipped(["eye_network", "gender"]), torch.device("cpu"))

    def extract(rows: np.ndarray, top_px: int = 0) -> dict[str, Tensor]:
        batches = np.array_split(rows, len(rows) // 16)
        extracted = [
            parts(*parts.inputs([cut_band(*faces.photo(row)) for row in batch], top_px))
            for batch in batches
        ]
        return dict(zip(PARTS, map(torch.cat, zip(*extracted, strict=True)), strict=True))

    people, photos = faces.numbered()
    chosen = rng.choice(
        np.unique(people[~faces.held_out & (photos >= PHOTOS_EACH)]), FITTING_PEOPLE, False
    )
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(people == p), PHOTOS_EACH, False) for p in chosen]
    )
    fitting, labels = extract(rows), torch.from_numpy(people[rows])
    projections = {name: discriminant(fitting[name], labels, *SHAPES[name]) for name in PARTS}

    validation = Validation(faces)
    checked = extract(validation.rows)
    units = [functional.normalize(projections[name](checked[name])) for name in PARTS]
    cosines = torch.stack([unit @ unit.T for unit in units], -1)
    mixes = [torch.tensor([1 - a - b, a, b]) for a, b in itertools.product(SHARES, SHARES)]
    best = max(mixes, key=lambda mix: validation.accepted(cosines @ mix))
    for mix in (
        *torch.eye(3),
        best * torch.tensor([1, 1, 0]),
        best * torch.tensor([1, 0, 1]),
        best,
    ):
        print(f"shares {mix.numpy().round(2)}: {validation.report(cosines @ mix)}")

    def fused(parts: dict[str, Tensor]) -> Tensor:
        return join_parts(list(parts.values()), list(projections.values()), best)

    # People with one photo, whom the network has never seen.
    unseen = np.flatnonzero(~faces.held_out & (photos == 1))
    cohort = fused(extract(unseen))
    clusters = KMeans(CROWDS, n_init=1, random_state=SEED).fit(cohort.numpy())
    crowds = torch.from_numpy(clusters.cluster_centers_[np.bincount(clusters.labels_) >= MIN_CROWD])
    final = subtract_crowds(fused(checked), crowds)
    print(f"set apart from {len(crowds)} crowds: {validation.report(final @ final.T)}")

    browless = subtract_crowds(fused(extract(unseen[::4], FUSION.browless_top_px)), crowds)
    tensors = {"shares": best, "crowds": crowds, "browless_mean": browless.mean(0)}
    for name, projection in projections.items():
        tensors |= projection.tensors(f"{name}.")
    weights.save(tensors, out / "eye_fusion.safetensors")


if __name__ == "__main__":
    typer.run(main)
