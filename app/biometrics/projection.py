"""Linear maps from a long descriptor to a short vector, and ways to fit them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from app.biometrics.weights import Weights


@dataclass(frozen=True)
class Projection:
    mean: Tensor  # (inputs,)
    matrix: Tensor  # (inputs, outputs), or (inputs,) if it only scales

    def __call__(self, rows: Tensor) -> Tensor:
        centred = rows - self.mean
        return centred * self.matrix if self.matrix.ndim == 1 else centred @ self.matrix

    def tensors(self, prefix: str = "") -> dict[str, Tensor]:
        return {
            f"{prefix}mean": self.mean.contiguous(),
            f"{prefix}matrix": self.matrix.contiguous(),
        }

    @classmethod
    def of(
        cls, weights: Weights, prefix: str = "", device: torch.device | None = None
    ) -> "Projection":
        return cls(
            *(weights[prefix + name].to(device, torch.float32) for name in ("mean", "matrix"))
        )


def standardisation(rows: Tensor) -> Projection:
    """Unit variance for each value. A floor limits the gain of a nearly constant value."""
    deviation = rows.std(0, correction=0)
    return Projection(rows.mean(0), 1 / deviation.clamp(min=0.1 * deviation.mean().item() + 1e-6))


def principal_components(rows: Tensor, dimensions: int) -> Projection:
    """PCA. The result has fewer than `dimensions` axes if the rows span fewer."""
    centred = rows - rows.mean(0)
    kept = max(1, min(dimensions, len(rows) - 1, rows.shape[1]))
    if len(rows) < rows.shape[1]:  # the smaller of the two Gram matrices gives the same axes
        axes = torch.nn.functional.normalize(centred.T @ _main_axes(centred.T, kept), dim=0)
    else:
        axes = _main_axes(centred, kept)
    return Projection(rows.mean(0), axes)


def discriminant(rows: Tensor, labels: Tensor, dimensions: int, ridge: float = 0.1) -> Projection:
    """Whiten the variation within each identity, then keep the axes with the most variance."""
    reduced = principal_components(rows, 2 * dimensions + 128)
    points = reduced(rows)
    counts = torch.bincount(labels).clamp(min=1)
    centres = points.new_zeros(len(counts), points.shape[1]).index_add_(0, labels, points)
    variances, axes = torch.linalg.eigh((points - (centres / counts[:, None])[labels]).T.cov())
    whitening = axes / (variances + ridge * variances.mean()).sqrt()
    matrix = reduced.matrix @ whitening @ _main_axes(points @ whitening, dimensions)
    return Projection(reduced.mean, matrix / matrix.abs().max())


def _main_axes(centred: Tensor, count: int) -> Tensor:
    axes: Tensor = torch.linalg.eigh(centred.T @ centred).eigenvectors
    return axes.flip(1)[:, :count]
