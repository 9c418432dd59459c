"""Block-normalised orientation histograms, which HOG, HOL and IHOL share."""

import math

import torch
from torch import Tensor
from torch.nn import functional

BINS = 9
EPSILON = 1e-5


def gradients(images: Tensor) -> tuple[Tensor, Tensor]:
    """(n, 1, height, width) -> magnitude and angle by centred differences, 0 on the border."""
    down = functional.pad(images[..., 2:, :] - images[..., :-2, :], (0, 0, 1, 1))
    across = functional.pad(images[..., 2:] - images[..., :-2], (1, 1))
    return (down * down + across * across).sqrt(), (down / (across + 1e-20)).atan()


def block_histograms(
    magnitude: Tensor, angle: Tensor, cell_px: int, *, soft: bool = True
) -> Tensor:
    """Two (n, 1, height, width) maps -> (n, blocks * 36).

    Angles are radians, modulo pi. A `soft` vote is shared between the two nearest bins.
    """
    down, across = (int(side) // cell_px for side in magnitude.shape[2:])
    magnitude, angle = (
        values[..., : down * cell_px, : across * cell_px].flatten(1)
        for values in (magnitude, angle)
    )
    position = angle * (BINS / math.pi) - (0.5 if soft else 0)
    lower = position.floor()
    upper_votes = magnitude * (position - lower) if soft else 0 * magnitude
    first_bins = BINS * torch.arange(down * across, device=angle.device).view(down, 1, across, 1)
    # For each pixel, the index of its cell's first bin.
    first_bins = first_bins.expand(down, cell_px, across, cell_px).flatten()
    bin_indices = first_bins + (lower - BINS * (lower / BINS).floor()).long()
    empty = magnitude.new_zeros(magnitude.shape[0], down * across * BINS)
    lower_bins, upper_bins = (
        empty.scatter_add(1, bin_indices, votes).view(-1, down, across, BINS)
        for votes in (magnitude - upper_votes, upper_votes)
    )
    return normalised_blocks((lower_bins + upper_bins.roll(1, 3)) / cell_px**2)


def normalised_blocks(cells: Tensor) -> Tensor:
    """(n, down, across, 9) -> (n, blocks * 36): overlapping blocks of 2x2 cells, of length 1."""
    blocks = torch.cat(
        [cells[:, :-1, :-1], cells[:, :-1, 1:], cells[:, 1:, :-1], cells[:, 1:, 1:]], 3
    )
    return (blocks / (blocks.square().sum(3, keepdim=True) + EPSILON**2).sqrt()).flatten(1)


def hog(images: Tensor, cell_px: int) -> Tensor:
    """Histograms of oriented gradients of (n, 1, height, width) images."""
    return block_histograms(*gradients(images), cell_px)
