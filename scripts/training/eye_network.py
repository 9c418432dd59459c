"""Train the network that extracts the features of one eye.

python -m scripts.training.eye_network WORK
"""

from pathlib import Path

import numpy as np
import torch
import typer
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from app.biometrics import weights
from app.biometrics.image import Pixels
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.eyes import PATCH_PX, Eyes, cut_patches
from app.biometrics.periocular.network import EMBEDDING_SIZE, EyeNetwork
from app.biometrics.tensors import as_batch, choose_device
from scripts.training import augment
from scripts.training.augment import sometimes, uniform
from scripts.training.faces import Faces
from scripts.training.loop import SEED, fast_maths, train
from scripts.training.validation import Validation

START_FROM = "timm/resnet18.a1_in1k"
MARGIN_PX = 8  # around each patch, for the jitter to move into
BATCH = 128
STEPS = 4000  # three times as many steps overfit, and do not improve validation
COSFACE_SCALE, COSFACE_MARGIN = 32, 0.3
MARGIN_RAMP = 0.25  # of all steps


def load_patches(faces: Faces, work: Path) -> Pixels:
    """Return (photos, 2, 80, 80, 3), cutting them on the first call."""
    file = work / "patches.npy"
    if not file.exists():
        bands = (cut_band(*faces.photo(row)) for row in range(len(faces.paths)))
        np.save(
            file,
            [
                cut_patches(band.pixels, Eyes(band.landmarks, band.unit), MARGIN_PX)
                for band in bands
            ],
        )
    patches: Pixels = np.load(file)
    return patches


def jitter(patches: Tensor) -> Tensor:
    """Move each patch a little. Cut off the edges of some, as in a ready-cut strip."""
    count = len(patches)
    x, y = augment.coordinates(PATCH_PX, PATCH_PX)
    y = y - 0.5  # turn and scale about the eye
    scale, turn = uniform(count, -0.08, 0.08).exp(), uniform(count, -0.09, 0.09)
    across = (x * uniform(count, 0.94, 1.06) - y * turn) * scale + uniform(count, -0.06, 0.06)
    down = (y + x * turn) * scale + 0.5 + uniform(count, -0.06, 0.06)
    free = 9 * ~sometimes(count, 0.2)
    across = across.clamp(uniform(count, -1.3, -0.6) - free, uniform(count, 0.6, 1.8) + free)
    down = down.clamp(uniform(count, -1.1, -0.2) - free, uniform(count, 0.8, 1.6) + free)
    grid = torch.cat([across, down], 1).permute(0, 2, 3, 1) * PATCH_PX / patches.shape[-1]
    return functional.grid_sample(patches, grid, padding_mode="border", align_corners=False)


def dress(patches: Tensor) -> Tensor:
    """Draw masks, caps, spectacle frames and blots, so that the network learns to ignore them."""
    count = len(patches)
    x, y = augment.coordinates(PATCH_PX, PATCH_PX)
    sharp = PATCH_PX / 2  # edges are one pixel wide
    mask = (y - uniform(count, 0.78, 1.05) + x * uniform(count, 0.05, 0.3)) * sharp
    patches = augment.paint(patches, mask * sometimes(count, 0.3), augment.cloth(count))
    cap = (uniform(count, -0.9, -0.25) + x * uniform(count, -0.3, 0.1) - y) * sharp
    patches = augment.paint(patches, cap * sometimes(count, 0.12), augment.cloth(count))

    wide = (x - uniform(count, -0.1, 0.05)).abs() / uniform(count, 0.65, 0.8)
    tall = (y - uniform(count, 0.5, 0.7)).abs() / uniform(count, 0.35, 0.55)
    radius = (wide**3 + tall**3) ** (1 / 3)
    rim = uniform(count, 0.8, 2.8) - (radius - 1).abs() * sharp * 0.55
    bridge = (1.3 - (y - uniform(count, 0.35, 0.5)).abs() * sharp) * (radius > 1)
    frame = torch.maximum(rim, bridge) * sometimes(count, 0.12)
    patches = augment.paint(patches, frame, augment.cloth(count) * uniform(count, 0.1, 0.8))

    blot = ((x - uniform(count, -1, 1)).abs() < uniform(count, 0.1, 0.4)) & (
        (y - uniform(count, -1, 1)).abs() < uniform(count, 0.1, 0.4)
    )
    return augment.paint(patches, blot & sometimes(count, 0.25), patches.mean((2, 3), keepdim=True))


def main(work: Path, steps: int = STEPS, out: Path = weights.FOLDER) -> None:
    torch.manual_seed(SEED)
    device = choose_device("auto")
    faces = Faces.load(work)
    patches, validation = load_patches(faces, work), Validation(faces)
    people, photos = faces.numbered()
    rows, checks = np.flatnonzero(~faces.held_out & (photos >= 2)), validation.rows
    labels = torch.from_numpy(np.unique(people[rows], return_inverse=True)[1])
    # Limit the weight of people with many photos, so that they do not dominate.
    chances = torch.from_numpy(np.minimum(1, 30 / photos[rows]))
    print(f"{len(rows)} photos of {labels.max() + 1} people; {len(checks)} photos held out")

    network = EyeNetwork()
    imagenet = load_file(hf_hub_download(START_FROM, "model.safetensors"))
    network.trunk.load_state_dict({name: imagenet[name] for name in network.trunk.state_dict()})
    centres = nn.Linear(EMBEDDING_SIZE, int(labels.max()) + 1, bias=False)
    model = nn.ModuleDict({"network": network, "centres": centres})
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss_at(step: int) -> Tensor:
        picks = torch.multinomial(chances, BATCH)
        batch = as_batch(patches[rows[picks.numpy()], torch.randint(2, (BATCH,)).numpy()])
        batch = augment.degrade(augment.relight(dress(jitter(batch))))
        with fast_maths(device):
            embeddings = network(batch.to(device, memory_format=torch.channels_last))
        cosines = functional.normalize(embeddings.float()) @ functional.normalize(centres.weight).T
        truth = labels[picks].to(device)
        margin = COSFACE_MARGIN * min(1, step / (MARGIN_RAMP * steps))
        cosines = cosines - margin * functional.one_hot(truth, cosines.shape[1])
        return functional.cross_entropy(COSFACE_SCALE * cosines, truth)

    def validate() -> str:
        inner = patches[checks, :, MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
        batches = as_batch(inner.reshape(-1, PATCH_PX, PATCH_PX, 3), device).split(BATCH)
        with fast_maths(device):
            eyes = torch.cat([network(batch) for batch in batches]).float().cpu()
        both = functional.normalize(eyes.view(len(checks), 2, -1).sum(1))
        return validation.report(both @ both.T)

    optimiser = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.1, fused=True)
    train(model, optimiser, loss_at, steps, work / "eye_network.pt", validate)
    weights.save(network.state_dict(), out / "eye_network.safetensors")


if __name__ == "__main__":
    typer.run(main)
