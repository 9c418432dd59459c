"""Train the network that finds eye corners, on cuts of the photos that MediaPipe labelled.

python -m scripts.training.eye_corners WORK CELEBA_ATTRIBUTES
"""

from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from numpy.random import Generator
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from app.biometrics import weights
from app.biometrics.geometry import Window, whole_image_window
from app.biometrics.image import Floats, Pixels
from app.biometrics.periocular import corners
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.corners import STRIDE_PX, VIEW_SIZE, CornerNetwork
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.parameters import EYE_REGION
from app.biometrics.tensors import as_batch
from app.evaluation.labels import read_labels
from scripts.training import augment
from scripts.training.disguises import draw_mask, draw_shadow, draw_sunglasses
from scripts.training.faces import Faces
from scripts.training.loop import SEED, fast_maths, train

BATCH, WEARERS = 64, 4  # photos in a batch, and how many of them have real sunglasses
DARK, CLEAR = 0.5, 0.7  # lens lightness divided by forehead lightness
KINDS = {"face": 0.3, "strip": 0.3, "eye": 0.3, "elsewhere": 0.1}


def random_cut(eyes: Eyes, kind: str, rng: Generator) -> Window:
    """A region as somebody might cut it, at the photo's own resolution."""
    size: ArrayLike
    if kind == "eye":
        centre, size = eyes.centres[rng.integers(2)], rng.uniform((0.8, 0.6), (1.6, 1.4))
    elif kind == "strip":
        centre, size = eyes.above(0), rng.uniform((1.8, 0.6), (3.2, 1.7))
    else:
        away = rng.normal(0, 1.6, 2) * eyes.spacing * (kind == "elsewhere")
        centre, size = eyes.above(0) + away, rng.uniform(1, 2, 2) if kind == "elsewhere" else (4, 4)
    size = np.multiply(size, eyes.spacing)
    centre = centre + rng.uniform((-0.14, -0.3), (0.14, 0.2)) * size * (kind != "face")
    return Window(centre, eyes.angle + rng.normal(0, 0.08), 1.0, (int(size[0]), int(size[1])))


def sunglass_labels(faces: Faces, attributes: Path) -> Floats:
    """1 for glasses that are dark, 0 for eyes that are in view, and NaN where it is unclear.

    CelebA's annotators say who wears glasses. Which of those are dark is model-labelled, here.
    """
    glasses, labels = read_labels(attributes, "Eyeglasses"), []
    for row, path in enumerate(faces.paths):
        worn, lightness = glasses.get(Path(path).stem), 1.0
        if worn is not False:
            reds = cut_band(*faces.photo(row)).eye_patches[..., 0]
            lenses, brows = (
                np.percentile(reds[:, 42:62, 18:46], 75),
                np.percentile(reds[:, 8:34], 75),
            )
            lightness = lenses / max(1, brows)
        labels.append(1 if worn and lightness < DARK else 0 if lightness > CLEAR else np.nan)
    return np.array(labels, np.float32)


def example(
    faces: Faces, row: int, hidden: float, rng: Generator
) -> tuple[Pixels, Floats, float, float]:
    """A view, its four corners (NaN where cut off), its eye spacing, and if eyes are hidden."""
    image, eyes = faces.photo(row)
    if rng.random() < 0.3:
        image = draw_mask(image, eyes, rng)
    if rng.random() < 0.03:
        image, hidden = draw_sunglasses(image, eyes, rng), 1
    elif rng.random() < 0.2:
        image = draw_shadow(image, eyes, rng)
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    cut = random_cut(eyes, kind, rng)
    image, eyes = cut.cut(image), Eyes(cut.from_image(eyes.corners), eyes.spacing)
    view = whole_image_window(image, VIEW_SIZE)
    if kind == "face" or (kind != "elsewhere" and rng.random() < 0.5):
        aim = corners.view_of(eyes)
        shift, turn, zoom = rng.normal(0, 4 * aim.step, 2), rng.normal(0, 0.07), rng.normal(0, 0.12)
        centre = aim.centre + shift.astype(np.float32)
        view = Window(centre, aim.angle + turn, aim.step * np.exp(zoom), VIEW_SIZE)
    points = view.from_image(eyes.corners).reshape(2, 2, 2)
    points[((eyes.centres < 0) | (eyes.centres > cut.size)).any(1)] = np.nan
    pixels = view.cut(image)
    if rng.random() < 0.5:
        pixels, points = pixels[:, ::-1], points[::-1, ::-1] * (-1, 1) + (VIEW_SIZE[0], 0)
    return pixels, points.astype(np.float32), eyes.spacing / view.step, hidden


def losses(
    network: CornerNetwork, faces: Faces, dark: Floats, rows: np.ndarray, rng: Generator
) -> Tensor:
    """Return four losses: presence, corner error in strides, log spacing error, hidden eyes."""
    columns = zip(*(example(faces, row, float(dark[row]), rng) for row in rows), strict=True)
    views, points, spacings, hidden = (np.array(column) for column in columns)
    with fast_maths(torch.device("cpu")):
        output = network(augment.degrade(augment.relight(as_batch(views)))).float()
    offsets = (torch.from_numpy(points)[:, :, None] - corners.cell_centres()[:, None]) / STRIDE_PX
    heat = (-offsets.mean(3).square().sum(3) / (2 * 0.8**2)).exp().nan_to_num()
    log_spacings = (
        torch.from_numpy(np.log(spacings / EYE_REGION.view_spacing_px)).float().view(-1, 1, 1)
    )
    covered = torch.from_numpy(hidden).float().view(-1, 1, 1).expand_as(heat)
    entropy = functional.binary_cross_entropy_with_logits
    terms = [
        entropy(output[..., corners.PRESENT], heat, reduction="none"),
        (output[..., corners.CORNERS] - offsets.flatten(3).nan_to_num()).abs().mean(3) * heat,
        (output[..., corners.SPACING] - log_spacings).abs() * heat,
        entropy(output[..., corners.HIDDEN], covered.nan_to_num(), reduction="none")
        * heat
        * covered.isfinite(),
    ]
    return torch.stack(terms).sum((1, 2, 3)) / heat.sum()


def main(work: Path, attributes: Path, steps: int = 4500, out: Path = weights.FOLDER) -> None:
    cv2.setNumThreads(1)
    torch.manual_seed(SEED)
    faces = Faces.load(work)
    rows, checks = np.flatnonzero(~faces.held_out), np.flatnonzero(faces.held_out)[::6]
    network, dark = CornerNetwork(), sunglass_labels(faces, attributes)
    wearers = rows[dark[rows] == 1]
    print(f"{len(rows)} photos, {len(wearers)} of them with sunglasses")

    def loss_at(step: int) -> Tensor:
        rng = np.random.default_rng([SEED, step])
        picks = np.append(rng.choice(rows, BATCH - WEARERS), rng.choice(wearers, WEARERS))
        return losses(network, faces, dark, picks, rng) @ torch.tensor([1.0, 4, 6, 1])

    def validate() -> str:
        presence, corner, spacing, _ = losses(
            network, faces, dark, checks, np.random.default_rng(SEED)
        )
        return (
            f"presence {presence:.3f}, corners {corner * STRIDE_PX:.2f} px, spacing {spacing:.1%}"
        )

    optimiser = torch.optim.AdamW(network.parameters(), 6e-3, weight_decay=0.03, fused=True)
    train(network, optimiser, loss_at, steps, work / "eye_corners.pt", validate)
    weights.save(network.state_dict(), out / "eye_corners.safetensors")


if __name__ == "__main__":
    typer.run(main)
