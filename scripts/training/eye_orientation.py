"""Train the network that says whether eyes are upright, also above a mask.

python -m scripts.training.eye_orientation SETS WORK
"""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from app.biometrics import weights
from app.biometrics.image import Pixels
from app.biometrics.locator import Locator
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.orientation import OrientationNetwork, orientation_view
from app.biometrics.tensors import as_batch, tune_process
from app.settings import Settings
from scripts.training import augment
from scripts.training.disguises import draw_mask, draw_sunglasses
from scripts.training.eye_distortion import PHOTOS, SPACING_PX, Crop, crop_of
from scripts.training.loop import SEED, train

PHOTOS_EACH, HELD_OUT, BATCH = 1200, 300, 48
KINDS = {"upright": 0.45, "inverted": 0.4, "elsewhere": 0.15}


def example(crop: Crop, rng: Generator) -> tuple[Pixels, bool]:
    """Return a view and whether it is upright. It is misplaced, like a masked face's mesh."""
    image, eyes = crop[0], Eyes(crop[1], SPACING_PX)
    if rng.random() < 0.6:
        image = draw_mask(image, eyes, rng)
    if rng.random() < 0.05:
        image = draw_sunglasses(image, eyes, rng)
    kind, view = rng.choice(list(KINDS), p=list(KINDS.values())), orientation_view(eyes)
    shift, turn = rng.normal(0, 0.08, 2), rng.normal(0, 0.12) + np.pi * (kind == "inverted")
    if kind == "elsewhere":
        shift[1] += rng.choice([-1, 1, 1]) * rng.uniform(0.45, 1.1)
        turn += rng.integers(4) * np.pi / 2
    centre = view.centre + (shift * SPACING_PX).astype(np.float32)
    view = replace(
        view, centre=centre, angle=view.angle + turn, step=view.step * rng.lognormal(0, 0.12)
    )
    return view.cut(image)[:, :: rng.choice([1, -1])], kind == "upright"


def logits_and_truth(
    network: OrientationNetwork, crops: list[Crop], rng: Generator
) -> tuple[Tensor, Tensor]:
    views, is_upright = zip(*(example(crop, rng) for crop in crops), strict=True)
    batch = augment.degrade(augment.relight(as_batch(np.stack(views))))
    return network(batch)[:, 0], torch.tensor(is_upright).float()


def main(sets: Path, work: Path, steps: int = 2000, out: Path = weights.FOLDER) -> None:
    tune_process()
    torch.manual_seed(SEED)
    locate, choose = Locator(Settings()), random.Random(SEED)
    paths = [
        path
        for folder in PHOTOS
        for path in choose.sample(sorted(sets.glob(f"{folder}/*/*")), PHOTOS_EACH)
    ]
    choose.shuffle(paths)
    crops, network = (
        [crop for path in paths if (crop := crop_of(locate, path))],
        OrientationNetwork(),
    )

    def loss_at(step: int) -> Tensor:
        rng = np.random.default_rng([SEED, step])
        picks = [crops[row] for row in rng.integers(HELD_OUT, len(crops), BATCH)]
        return functional.binary_cross_entropy_with_logits(*logits_and_truth(network, picks, rng))

    def validate() -> str:
        logits, truth = logits_and_truth(network, crops[:HELD_OUT] * 4, np.random.default_rng(SEED))
        return f"{((logits > 0) == truth).float().mean():.1%} right"

    work.mkdir(parents=True, exist_ok=True)
    optimiser = torch.optim.AdamW(network.parameters(), 5e-3, weight_decay=0.05, fused=True)
    train(network, optimiser, loss_at, steps, work / "eye_orientation.pt", validate)
    weights.save(network.state_dict(), out / "eye_orientation.safetensors")


if __name__ == "__main__":
    typer.run(main)
