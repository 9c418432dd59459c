"""Train the network that extracts the features of one eye. `eye_packing` fills WORK first.

python -m scripts.training.eye_network WORK

It continues from the shipped weights, with settings for a CPU. With a GPU, give it many more
`--steps`, a larger `--batch` and `--no-freeze`. `--from-imagenet` starts anew.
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
from app.biometrics.periocular.network import EyeNetwork
from app.biometrics.tensors import choose_device
from scripts.training.eye_augmentation import GROUP
from scripts.training.eye_batches import Batches
from scripts.training.eye_sheets import Bands
from scripts.training.eye_validation import report
from scripts.training.loop import SEED, fast_maths, train

IMAGENET = "timm/resnet18.a1_in1k"
COSFACE_SCALE, COSFACE_MARGIN = 32, 0.3
STRANGER_SCORE, STRANGER_WEIGHT = 0.3, 0.5  # two strangers in a batch should score less than this
COMMON_WEIGHT = 15  # of the mean score of the strangers in a group
CENTRE_LENGTH = 0.5  # at the start; a shorter centre turns faster
FROZEN_STAGES = 5  # the stem and `layer1`, which take 40% of the time


def cosface_loss(units: Tensor, centres: Tensor, labels: Tensor) -> Tensor:
    """People with a single photo have no centre. They count only as strangers."""
    is_own = labels[:, None] == torch.arange(len(centres), device=labels.device)
    cosines = units @ functional.normalize(centres).T - COSFACE_MARGIN * is_own
    known = labels.where(labels < len(centres), -1)
    total = functional.cross_entropy(
        COSFACE_SCALE * cosines, known, ignore_index=-1, reduction="sum"
    )
    return total / (known >= 0).sum().clamp(min=1)


def stranger_loss(units: Tensor, labels: Tensor) -> Tensor:
    """Penalise the most alike strangers, and whatever the strangers of one group have in common."""
    scores, are_strangers = units @ units.T, labels[:, None] != labels
    excess = COSFACE_SCALE * (scores - STRANGER_SCORE)
    worst = functional.softplus(excess.where(are_strangers, -99).logsumexp(1))
    groups = torch.arange(len(labels), device=labels.device) // GROUP
    together = are_strangers & (groups[:, None] == groups)
    common = (scores * together).sum() / together.sum()
    return STRANGER_WEIGHT * worst.mean() + COMMON_WEIGHT * common


def starting_network(*, from_imagenet: bool) -> EyeNetwork:
    network = EyeNetwork()
    if from_imagenet:
        imagenet = load_file(hf_hub_download(IMAGENET, "model.safetensors"))
        network.trunk.load_state_dict({name: imagenet[name] for name in network.trunk.state_dict()})
    else:
        network.load_state_dict(load_file(weights.FOLDER / "eye_network.safetensors"))
    return network.eval()


@torch.no_grad()
def starting_centres(network: EyeNetwork, batches: Batches) -> Tensor:
    """Each person's mean over the left eye of their first photo and the right eye of their last."""
    labels = batches.labels.cpu().numpy()
    firsts = np.unique(labels, return_index=True)[1]
    lasts = len(labels) - 1 - np.unique(labels[::-1], return_index=True)[1]
    eyes = []
    for side, rows in enumerate((firsts, lasts)):
        parts = torch.from_numpy(rows[: batches.classes]).to(batches.device).split(64)
        embeddings = torch.cat([network(batches.plain(part, side)) for part in parts])
        eyes.append(functional.normalize(embeddings))
    return CENTRE_LENGTH * functional.normalize(eyes[0] + eyes[1])


def main(
    work: Path,
    steps: int = 2500,
    batch: int = 128,
    rate: float = 1.2e-3,
    freeze: bool = True,
    from_imagenet: bool = False,
    out: Path = weights.FOLDER,
) -> None:
    if batch % GROUP:
        raise typer.BadParameter(f"The batch must be a multiple of {GROUP}.")
    torch.manual_seed(SEED)
    device, bands = choose_device("auto"), Bands.load(work / "sheets")
    batches, network = Batches(bands, device), starting_network(from_imagenet=from_imagenet)
    print(f"{(~bands.held_out).sum()} photos; {batches.classes} people have a class centre")
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for stage in list(network.trunk)[:FROZEN_STAGES]:
        stage.requires_grad_(from_imagenet or not freeze)
    centres = nn.Embedding.from_pretrained(starting_centres(network, batches), freeze=False)
    model = nn.ModuleDict({"network": network, "centres": centres})

    def loss_at(_: int) -> Tensor:
        rows = batches.draw_rows(batch)
        patches = batches.changed(rows).contiguous(memory_format=torch.channels_last)
        with fast_maths(device):
            embeddings = network(patches)
        units, labels = functional.normalize(embeddings.float()), batches.labels[rows]
        return cosface_loss(units, centres.weight, labels) + stranger_loss(units, labels)

    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.1, fused=True)
    checkpoint = work / "eye_network.pt"
    train(model, optimiser, loss_at, steps, checkpoint, lambda: report(network, bands, batches))
    weights.save(network.state_dict(), out / "eye_network.safetensors")


if __name__ == "__main__":
    typer.run(main)
