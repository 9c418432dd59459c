"""The weights and calibrations that ship with Lintel. docs/models.md has their cards."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from app.biometrics.serving import CPU, Served
from app.errors import SetupError

FOLDER = Path(__file__).parent
MAY_ROUND = ("eye_network",)  # it was trained in bfloat16, and the others gain little from it

Weights = Mapping[str, Tensor]  # named `file.tensor`


def shipped(files: Iterable[str]) -> dict[str, Tensor]:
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


def part(weights: Weights, file: str) -> dict[str, Tensor]:
    prefix = f"{file}."
    return {
        name.removeprefix(prefix): one for name, one in weights.items() if name.startswith(prefix)
    }


def loaded(network: nn.Module, weights: Weights, file: str, device: torch.device = CPU) -> Served:
    """The network with its weights, ready to serve."""
    network.load_state_dict(part(weights, file))
    return Served(network, device, may_round=file in MAY_ROUND)


def save(tensors: Mapping[str, Tensor], file: Path) -> None:
    """Write at half precision, which halves the size and changes no decision."""
    halves = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in tensors.items()
    }
    save_file(halves, file)
