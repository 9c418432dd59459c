"""Train the paper's gender network on LFW's training people.

python -m scripts.training.gender WORK FEMALE_NAMES MALE_NAMES
"""

from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn import functional

from app.biometrics import weights
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.rois import eye_rois
from app.biometrics.tensors import as_batch
from scripts.training.faces import Faces
from scripts.training.loop import SEED, train

BATCH = 64


def main(
    work: Path, female: Path, male: Path, steps: int = 2500, out: Path = weights.FOLDER
) -> None:
    torch.manual_seed(SEED)
    faces = Faces.load(work)
    genders = {
        Path(name).stem: n
        for n, file in enumerate((female, male))
        for name in file.read_text().split()
    }
    rows = [row for row, path in enumerate(faces.paths) if Path(path).stem in genders]
    labels = torch.tensor([genders[Path(faces.paths[row]).stem] for row in rows])
    rois = np.stack([eye_rois(cut_band(*faces.photo(row)), "canthus") for row in rows])
    held_out = torch.from_numpy(faces.held_out[rows])
    _, people, photos = np.unique(faces.people[rows], return_inverse=True, return_counts=True)
    chances = ~held_out / torch.from_numpy(photos[people]).sqrt()
    chances /= torch.bincount(labels, chances)[labels]  # LFW is three-quarters male
    network = GenderNetwork()

    def loss_at(_: int) -> Tensor:
        picks = torch.multinomial(chances, BATCH)
        batch = as_batch(rois[picks.numpy(), torch.randint(2, (BATCH,)).numpy()])
        return functional.cross_entropy(network.logits(batch), labels[picks])

    def validate() -> str:
        logits = sum(network.logits(as_batch(rois[held_out.numpy(), side])) for side in (0, 1))
        right = torch.as_tensor(logits).argmax(1) == labels[held_out]
        return ", ".join(
            f"{name} {right[labels[held_out] == number].float().mean():.1%}"
            for number, name in enumerate(("women", "men"))
        )

    optimiser = torch.optim.SGD(network.parameters(), 0.03, momentum=0.9, weight_decay=1e-3)
    train(network, optimiser, loss_at, steps, work / "gender.pt", validate)
    weights.save(network.state_dict(), out / "gender.safetensors")


if __name__ == "__main__":
    typer.run(main)
