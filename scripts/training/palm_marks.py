"""Train the network that finds marks on a palm, on Tongji's training palms with drawn ink.

python -m scripts.training.palm_marks SETS WORK
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from app.biometrics import weights
from app.biometrics.geometry import grey
from app.biometrics.image import Floats, decode
from app.biometrics.locator import Locator
from app.biometrics.palm.aligned import LineFilters
from app.biometrics.palm.fields import POINTS, line_strengths
from app.biometrics.palm.filters import PALM_PX
from app.biometrics.palm.ink import InkNetwork
from app.biometrics.palm.locate import colour_square
from app.biometrics.palm.parameters import LINE_FEATURES
from app.biometrics.region import Modality
from app.biometrics.tensors import levels, tune_process
from app.evaluation import synthetic
from app.settings import Settings
from scripts.training.loop import SEED, fast_maths, train
from scripts.training.palm_examples import Sources, example, with_creases
from scripts.training.patterns import resized

BATCH, EXAMPLES, VALIDATION_EXAMPLES = 32, 60_000, 600
VALIDATION_PALMS = 600  # photos, which are those of the last 30 palms
GENERATED_PEOPLE = range(10_000, 10_100)  # the tests and the demo use lower numbers
PHOTOS = 8000

CPU = torch.device("cpu")
LINE_FILTERS = LineFilters(
    CPU, [LINE_FEATURES.wavelengths_px[LINE_FEATURES.field_wavelength_index]]
)


def read_sources(sets: Path) -> Sources:
    locate, files = Locator(Settings()), sorted(sets.glob("tongji/train/*/*"))
    hands = [locate(synthetic.hand(n), Modality.PALM, cropped=False) for n in GENERATED_PEOPLE]
    return Sources(
        [with_creases(grey(decode(file.read_bytes()))) for file in files],
        [*map(colour_square, hands), *map(synthetic.palm, GENERATED_PEOPLE)],
        sorted(sets.glob("lfw/train/*/*"))[:PHOTOS],
    )


def examples_of(sources: Sources, count: int, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
    """The pictures, whether each is a palm, and the mark's share of each point's line strength."""

    def energy(layer: Floats) -> Floats:
        strengths = line_strengths(LINE_FILTERS(torch.from_numpy(layer)[None, None])[:, 0])
        return np.asarray(cv2.blur(strengths[0].square().sum(0).numpy(), (3, 3))).clip(0)

    pictures = np.zeros((count, PALM_PX, PALM_PX, 3), np.uint8)
    is_palm, shares = np.zeros(count, bool), np.zeros((count, POINTS, POINTS), np.float32)
    for row in range(count):
        drawn = example(sources, rng)
        pictures[row], is_palm[row] = drawn.pixels, drawn.is_palm
        if drawn.is_palm and drawn.mark.any():
            mark = energy(drawn.mark)
            hidden = resized(drawn.cover, POINTS).clip(0, 1) ** 4
            shares[row] = np.maximum(mark / (mark + energy(drawn.skin) + 1e-12), hidden)
    return torch.from_numpy(pictures), torch.from_numpy(is_palm), torch.from_numpy(shares)


def losses(network: InkNetwork, pictures: Tensor, is_palm: Tensor, shares: Tensor) -> Tensor:
    detail = network.detail(levels(pictures)).contiguous(memory_format=torch.channels_last)
    with fast_maths(CPU):
        logits = network(detail).float()
    entropy = functional.binary_cross_entropy_with_logits
    marks = entropy(logits[is_palm, 1:], shares[is_palm].flatten(1))
    return torch.stack([entropy(logits[:, 0], (~is_palm).float()), marks])


def main(sets: Path, work: Path, steps: int = 12_000, out: Path = weights.FOLDER) -> None:
    tune_process()
    torch.manual_seed(SEED)
    sources = read_sources(sets)
    training = replace(sources, palms=sources.palms[:-VALIDATION_PALMS])
    held_out = replace(sources, palms=sources.palms[-VALIDATION_PALMS:])
    rng = np.random.default_rng(SEED)
    checks = examples_of(held_out, VALIDATION_EXAMPLES, rng)
    pictures, is_palm, shares = examples_of(training, EXAMPLES, rng)
    network = InkNetwork().to(memory_format=torch.channels_last)

    def loss_at(step: int) -> Tensor:
        picks = torch.randint(EXAMPLES, (BATCH,))
        shown, targets = (
            maps[picks].rot90(step, (1, 2)).flip([1] * (step // 4 % 2))
            for maps in (pictures, shares)
        )
        return losses(network, shown, is_palm[picks], targets) @ torch.tensor([0.3, 1.0])

    def validate() -> str:
        palm, marks = losses(network, *checks)
        return f"palm or not {palm:.3f}, marks {marks:.4f}"

    work.mkdir(parents=True, exist_ok=True)
    optimiser = torch.optim.AdamW(network.parameters(), 5e-3, weight_decay=0.02, fused=True)
    train(network, optimiser, loss_at, steps, work / "palm_marks.pt", validate)
    weights.save(network.state_dict(), out / "palm_marks.safetensors")


if __name__ == "__main__":
    typer.run(main)
