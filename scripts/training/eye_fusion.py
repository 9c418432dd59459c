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
from app.biometrics.periocular.fused import PARTS, Parts, join_parts, subtract_crowds
from app.biometrics.periocular.parameters import FUSION
from app.biometrics.projection import discriminant
from app.biometrics.tensors import tune_process
from scripts.training import eye_validation
from scripts.training.eye_sheets import Bands
from scripts.training.loop import SEED

# Each part's size, and how gently its variation within a person is whitened.
SHAPES = {"network": (256, 100.0), "hog": (64, 0.1), "gender": (32, 0.1)}
FITTING_PEOPLE, PHOTOS_EACH = 800, 6
CROWDS, MIN_CROWD = 96, 10  # the mean of a smaller crowd is too close to one person's template
SHARES = (0.01, 0.03, 0.06, 0.1, 0.15, 0.2)  # tried for HOG, and for the gender features


@torch.inference_mode()
def main(work: Path, out: Path = weights.FOLDER) -> None:
    tune_process()
    bands, rng = Bands.load(work / "sheets"), np.random.default_rng(SEED)
    parts = Parts(weights.read_shipped(["eye_network", "gender"]), torch.device("cpu"))

    def extract(rows: np.ndarray, top_px: int = 0) -> dict[str, Tensor]:
        extracted = [
            parts(*parts.inputs([bands.region(row) for row in batch], top_px))
            for batch in np.array_split(rows, len(rows) // 8)
        ]
        return dict(zip(PARTS, map(torch.cat, zip(*extracted, strict=True)), strict=True))

    _, people, counts = np.unique(bands.people, return_inverse=True, return_counts=True)
    candidates = np.unique(people[~bands.held_out & (counts[people] >= PHOTOS_EACH)])
    chosen = rng.choice(candidates, FITTING_PEOPLE, False)
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(people == person), PHOTOS_EACH, False) for person in chosen]
    )
    fitting, labels = extract(rows), torch.from_numpy(people[rows])
    projections = {name: discriminant(fitting[name], labels, *SHAPES[name]) for name in PARTS}

    rows = eye_validation.web_rows(bands)
    checked, truth = extract(rows), torch.from_numpy(people[rows])
    print(f"{len(rows)} held-out photos of {len(truth.unique())} people")
    units = [functional.normalize(projections[name](checked[name])) for name in PARTS]
    cosines = torch.stack([unit @ unit.T for unit in units], -1)
    mixes = [torch.tensor([1 - a - b, a, b]) for a, b in itertools.product(SHARES, SHARES)]
    best = max(mixes, key=lambda mix: eye_validation.true_accept_rate(cosines @ mix, truth))
    for mix in (*torch.eye(3), best):
        print(f"shares {mix.numpy().round(2)}: {eye_validation.summary(cosines @ mix, truth)}")

    def fused(parts: dict[str, Tensor]) -> Tensor:
        return join_parts(list(parts.values()), list(projections.values()), best)

    # One photo each of people whom the network has never seen, and who are not being checked.
    unseen = np.flatnonzero(bands.held_out & ~np.isin(people, people[rows]))
    unseen = unseen[np.unique(people[unseen], return_index=True)[1]]
    clusters = KMeans(CROWDS, n_init=1, random_state=SEED).fit(fused(extract(unseen)).numpy())
    crowds = torch.from_numpy(clusters.cluster_centers_[np.bincount(clusters.labels_) >= MIN_CROWD])
    final = subtract_crowds(fused(checked), crowds)
    print(f"{len(crowds)} crowds of {len(unseen)} people subtracted: ", end="")
    print(eye_validation.summary(final @ final.T, truth))

    browless = subtract_crowds(fused(extract(unseen[::4], FUSION.browless_top_px)), crowds)
    tensors = {"shares": best, "crowds": crowds, "browless_mean": browless.mean(0)}
    for name, projection in projections.items():
        tensors |= projection.tensors(f"{name}.")
    weights.save(tensors, out / "eye_fusion.safetensors")


if __name__ == "__main__":
    typer.run(main)
