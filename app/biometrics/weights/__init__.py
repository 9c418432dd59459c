"""The weights and calibrations that ship with Lintel. docs/models.md has their cards."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from app.biometrics.tensors import fold_batch_norms

FOLDER = Path(__file__).parent

Network = TypeVar("Network", bound=nn.Module)
Weights = Mapping[str, Tensor]  # named `file.tensor`


def shipped(files: Iterable[str]) -> dict[str, Tensor]:
    return {
        f"{file}.{name}": tensor
        for file in files
        for name, tensor in load_file(FOLDER / f"{file}.safetensors").items()
    }


def part(weights: Weights, file: str) -> dict[str, Tensor]:
    prefix = f"{file}."
    return {
        name.removeprefix(prefix): one for name, one in weights.items() if name.startswith(prefix)
    }


def loaded(network: Network, weights: Weights, file: str) -> Network:
    """The network with its weights, ready to serve."""
    network.load_state_dict(part(weights, file))
    fold_batch_norms(network)
    return network


def save(tensors: Mapping[str, Tensor], file: Path) -> None:
    """Write at half precision, which halves the size and changes no decision."""
    halves = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in tensors.items()
    }
    save_file(halves, file)
