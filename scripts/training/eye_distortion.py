"""Fit the estimate of distortion, by giving groups of strangers one random fault of the camera.

python -m scripts.training.eye_distortion SETS WORK

It reads the eye network's activations, so run it again after that network or the fusion changes.
"""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from rich.progress import track
from torch import Tensor

from app.biometrics import weights
from app.biometrics.compiling import compile_graph
from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels, decode
from app.biometrics.locator import Locator
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.distortion import INPUT_SIZE, DistortionNetwork, distortion_inputs
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.fused import Fusion
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import BLANK, Modality, Region
from app.biometrics.tensors import tune_process
from app.settings import Settings
from scripts.training.camera_faults import SIDE_PX, random_fault
from scripts.training.loop import SEED, train

PHOTOS = {"lfw/train": 2000, "celeba/train": 3000, "fairface/singles": 3000}
SPACING_PX, MAX_SHIFT_PX = 64, 10
GROUPS, STRANGERS, BATCH = 10_000, 6, 256
SOUND_SHARE, ONE_EYE_SHARE, VALIDATION_SHARE = 0.15, 0.1, 0.05  # of the groups

type Crop = tuple[Pixels, Floats]  # a square around the eyes, and their corners in it


def crop_of(locate: Locator, path: Path) -> Crop | None:
    image = decode(path.read_bytes())
    try:
        band = locate(image, Modality.PERIOCULAR, cropped=False)
    except UnusablePhoto:
        return None
    if band.warning or band.outline is None:
        return None
    (height, width), (left, right) = band.pixels.shape[:2], band.outline[:2]
    step = float(np.linalg.norm(right - left)) / width
    cut = Window(band.outline.mean(0), direction(left, right), step, (width, height))
    eyes = Eyes(cut.to_image(band.landmarks), band.unit * step)
    square = Window(eyes.above(0), eyes.angle, eyes.spacing / SPACING_PX, (SIDE_PX, SIDE_PX))
    return square.cut(image), square.from_image(eyes.corners)


def group_of(crops: list[Crop], number: int) -> list[Region]:
    """Strangers at one camera. They do not all stand in quite the same place."""
    rng, bands = np.random.default_rng([SEED, number]), []
    *people, passer_by = (crops[row] for row in rng.choice(len(crops), STRANGERS + 1, False))
    fault = random_fault(passer_by[0], rng) if rng.random() > SOUND_SHARE else None
    spread_px, one_eye = rng.choice([0.5, 3, 8]), rng.random() < ONE_EYE_SHARE
    for pixels, corners in people:
        shift = rng.normal(0, spread_px, 2).clip(-MAX_SHIFT_PX, MAX_SHIFT_PX).astype(int)
        pixels, corners = np.roll(pixels, shift[::-1], (0, 1)), corners + shift.astype(np.float32)
        if one_eye:
            corners[2:] = np.nan
        if fault:
            faulty = fault(np.divide(pixels, 255, dtype=np.float32))
            pixels = cv2.convertScaleAbs(faulty, alpha=255).astype(np.uint8)
        bands.append(cut_band(pixels, Eyes(corners, SPACING_PX)))
    return bands


def load_crops(sets: Path, work: Path) -> list[Crop]:
    """They do not depend on the eye network, so they are cut once."""
    if not (file := work / "distortion_crops.npz").exists():
        locate, choose = Locator(Settings()), random.Random(SEED)
        paths = [
            path
            for folder, count in PHOTOS.items()
            for path in choose.sample(sorted(sets.glob(f"{folder}/*/*")), count)
        ]
        crops = [crop for path in paths if (crop := crop_of(locate, path))]
        np.savez(file, *zip(*crops, strict=True))
    return list(zip(*np.load(file).values(), strict=True))


def examples(crops: list[Crop]) -> tuple[Tensor, Tensor]:
    """Each photo's inputs, and its mean score with the strangers of its group."""
    tensors = weights.read_shipped(["eye_network", "gender", "eye_fusion"])
    fusion = Fusion(tensors, torch.device("cpu"))
    fuse = compile_graph("eye_vectors", fusion, tensors, *fusion.parts.inputs([BLANK]))

    # Allocated in advance: many small tensors that outlive large ones fragment the heap.
    inputs, scores = torch.zeros(GROUPS, STRANGERS, INPUT_SIZE), torch.zeros(GROUPS, STRANGERS)

    def measure(number: int) -> None:
        eyes, evened, pairs = fusion.parts.inputs(group_of(crops, number))
        vectors = fuse(eyes, evened, pairs)
        inputs[number] = distortion_inputs(eyes, pairs)
        scores[number] = (vectors @ vectors.sum(0) - 1) / (STRANGERS - 1)

    with ThreadPoolExecutor(Settings().workers) as pool:
        list(track(pool.map(measure, range(GROUPS)), total=GROUPS))
    return inputs.flatten(0, 1), scores.flatten()


def main(sets: Path, work: Path, steps: int = 6000, out: Path = weights.FOLDER) -> None:
    tune_process()
    torch.manual_seed(SEED)
    work.mkdir(parents=True, exist_ok=True)
    if not (file := work / "distortion_examples.pt").exists():
        torch.save(examples(load_crops(sets, work)), file)
    inputs, scores = torch.load(file)
    network, held_out = DistortionNetwork(), round(VALIDATION_SHARE * GROUPS) * STRANGERS

    def loss_at(_: int) -> Tensor:
        picks = torch.randint(held_out, len(inputs), (BATCH,))
        errors: Tensor = network(inputs[picks])[:, 0] - scores[picks]
        return errors.square().mean()

    def validate() -> str:
        both = torch.stack([network(inputs[:held_out])[:, 0], scores[:held_out]])
        return f"correlation {both.corrcoef()[0, 1]:.3f}"

    optimiser = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.1, fused=True)
    train(network, optimiser, loss_at, steps, work / "eye_distortion.pt", validate)
    weights.save(network.state_dict(), out / "eye_distortion.safetensors")


if __name__ == "__main__":
    typer.run(main)
