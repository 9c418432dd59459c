"""The weights and calibrations that ship with Lintel. docs/models.md describes them."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from app.errors import SetupError

FOLDER = Path(__file__).parent

Weights = Mapping[str, Tensor]  # named `file.tensor`


def read_shipped(files: Iterable[str]) -> dict[str, Tensor]:
    return {
        f"{file}.{name}": tensor
        for file in files
        for name, tensor in _read(FOLDER / f"{file}.safetensors").items()
    }


def _read(file: Path) -> dict[str, Tensor]:
    try:
        return load_file(file)
    except SafetensorError as error:
        raise SetupError(f"{file} is damaged. Install Lintel again.") from error


def tensors_of(weights: Weights, file: str) -> dict[str, Tensor]:
    prefix = f"{file}."
    return {
        name.removeprefix(prefix): tensor
        for name, tensor in weights.items()
        if name.startswith(prefix)
    }


def digest(text: str, tensors: Weights) -> str:
    """A short name that changes if the text or any tensor does."""
    sha256 = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        sha256.update(name.encode() + tensors[name].numpy().tobytes())
    return sha256.hexdigest()[:12]


def load_network[Network: nn.Module](
    network: Network, weights: Weights, file: str, device: torch.device | None = None
) -> Network:
    """Load the weights into the network, and put it in evaluation mode."""
    network.load_state_dict(tensors_of(weights, file))
    return network.to(device).eval().requires_grad_(False)


def save(tensors: Mapping[str, Tensor], file: Path) -> None:
    """Write at half precision, which halves the size and changes no decision."""
    halves = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in tensors.items()
    }
    save_file(halves, file)
