"""The last step of aligning two palms: a smooth warp, for a tilted, cupped or stretched hand."""

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.palm.fields import POINTS, block_agreement, block_centres, offsets, unit
from app.biometrics.palm.parameters import ALIGNMENT, BENDING
from app.biometrics.tensors import averaging


def _fine_detail(fields: Tensor) -> Tensor:
    """Remove the broad principal lines, because a warp can make those of strangers agree."""
    means = averaging(POINTS, 3, 1, fields.device, pad=1)
    return unit(fields - means @ fields @ means, BENDING.detail_floor)


def _quadratic_terms(points: Tensor) -> Tensor:
    """(n, 2) -> (n, 6), the terms of a quadratic."""
    y, x = (points / (POINTS / 2)).T
    return torch.stack([torch.ones_like(x), x, y, x * x, x * y, y * y], 1)


class Bender:
    """Fits a quadratic warp between two line fields. Its lookup tables are on one device."""

    def __init__(self, device: torch.device) -> None:
        positions = torch.arange(-BENDING.reach, POINTS + BENDING.reach, device=device)
        ticks = positions - (POINTS - 1) / 2
        points, self._side = torch.cartesian_prod(ticks, ticks), len(ticks)
        # In the coordinates of `grid_sample`: x before y, and from -1 to 1.
        self._points, self._point_terms = (
            values.T.contiguous() / (POINTS / 2)
            for values in (points.flip(1), _quadratic_terms(points))
        )
        self._block_terms = _quadratic_terms(block_centres().to(device))
        self._fit = torch.linalg.pinv(self._block_terms)
        self._moves = offsets(BENDING.reach).to(device)
        self._costs = BENDING.move_cost * self._moves.square().sum(1)
        self._ridge = BENDING.stiffness * torch.eye(len(self._fit), device=device)

    def __call__(self, probes: Tensor, others: Tensor, moves: Tensor) -> Tensor:
        """Each pair's mean agreement in fine detail, starting from its blocks' (n, 36, 2) moves."""
        warps = self._fit @ moves
        for _ in range(BENDING.rounds):
            agreement = block_agreement(probes, self._warp(others, warps)).flatten(2)
            agreement -= self._costs
            best_moves = (BENDING.softmax_sharpness * agreement).softmax(2) @ self._moves
            weighted = (agreement.amax(2, keepdim=True).relu().square() * self._block_terms).mT
            normal_matrix = weighted @ self._block_terms + self._ridge
            warps += torch.linalg.solve(normal_matrix, weighted @ best_moves)
        inner = slice(BENDING.reach, -BENDING.reach)
        warped = self._warp(others, warps)[..., inner, inner]
        probe_detail, other_detail = _fine_detail(torch.cat([probes, warped])).chunk(2)
        return (probe_detail * other_detail).sum((1, 2, 3)) / POINTS**2

    def _warp(self, fields: Tensor, warps: Tensor) -> Tensor:
        places = (warps.flip(2).mT @ self._point_terms).add_(self._points)
        grid = places.mT.view(len(fields), self._side, self._side, 2)
        resampled = functional.grid_sample(fields, grid, align_corners=False)
        return unit(resampled, ALIGNMENT.resampled_floor)
