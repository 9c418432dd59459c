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
    return torch.hypot(down, across), torch.atan2(down, across)


def block_histograms(
    magnitude: Tensor, angle: Tensor, cell_px: int, *, soft: bool = True
) -> Tensor:
    """Two (n, 1, height, width) maps -> (n, blocks * 36): overlapping blocks of 2x2 cells.

    Angles are radians, modulo pi. A `soft` vote is shared between the two nearest bins.
    """
    position = angle.remainder(math.pi) * (BINS / math.pi) - (0.5 if soft else 0)
    lower = position.floor()
    upper_share = (position - lower) * soft
    votes = magnitude.new_zeros(len(magnitude), BINS, *magnitude.shape[2:])
    votes.scatter_add_(1, lower.long() % BINS, magnitude * (1 - upper_share))
    votes.scatter_add_(1, (lower.long() + 1) % BINS, magnitude * upper_share)
    cells = functional.avg_pool2d(votes, cell_px)
    blocks = cells.unfold(2, 2, 1).unfold(3, 2, 1).permute(0, 2, 3, 4, 5, 1).flatten(3)
    return (blocks / (blocks.square().sum(3, keepdim=True) + EPSILON**2).sqrt()).flatten(1)


def hog(images: Tensor, cell_px: int) -> Tensor:
    """Histograms of oriented gradients of (n, 1, height, width) images."""
    return block_histograms(*gradients(images), cell_px)
