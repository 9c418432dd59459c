"""Random changes to batches of (n, 3, height, width) images with levels from 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional


def uniform(count: int, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.empty(count, channels, 1, 1).uniform_(low, high)


def sometimes(count: int, chance: float) -> Tensor:
    return uniform(count, 0, 1) < chance


def coordinates(height: int, width: int) -> tuple[Tensor, Tensor]:
    """x and y from -1 to 1, shaped to broadcast over a batch."""
    x, y = ((torch.arange(size) + 0.5) * 2 / size - 1 for size in (width, height))
    return x.view(1, 1, 1, -1), y.view(1, 1, -1, 1)


def relight(images: Tensor) -> Tensor:
    """Simulate other lights and cameras: side light, colour cast, gamma, saturation or grey."""
    count = len(images)
    x, y = coordinates(*images.shape[2:])
    light = 1 + uniform(count, -0.35, 0.35) * x + uniform(count, -0.25, 0.25) * y
    images = images * light * (uniform(count, 0.88, 1.12, 3) * uniform(count, 0.75, 1.15))
    images = (images.clamp(0.004, 1).log() * uniform(count, -0.35, 0.35).exp()).exp()
    greys = (images * torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1)).sum(1, keepdim=True)
    return greys + (images - greys) * uniform(count, 0.6, 1.3) * ~sometimes(count, 0.15)


def degrade(images: Tensor) -> Tensor:
    """Soften or sharpen, and add sensor noise."""
    count = len(images)
    small = functional.avg_pool2d(images, 2)
    soft = functional.interpolate(small, images.shape[2:], mode="bilinear")
    images = images + (soft - images) * uniform(count, -1.2, 1.2) * sometimes(count, 0.6)
    noise = torch.randn(count, 1, *images.shape[2:]) * uniform(count, -0.02, 0.02).relu()
    return (images + noise).clamp(0, 1)
