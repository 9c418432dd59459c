"""The last step of aligning two palms: a smooth warp, for a tilted, cupped or stretched hand."""

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.palm.fields import (
    POINTS,
    RESAMPLED_FLOOR,
    block_agreement,
    block_centres,
    offsets,
    unit,
)

# Chosen on Tongji's training palms. A cubic warp, or a third round, helps strangers as much.
ROUNDS = 2
REACH = 2  # points that a block may ask to move in one round
MOVE_COST = 0.03  # of agreement, for a move of one point; it grows with the square
SHARPNESS = 15.0  # of the soft maximum that places a block between points
STIFFNESS = 0.02
FINEST_FLOOR = 0.15


def _finest(fields: Tensor) -> Tensor:
    """Without the broad principal lines, which a warp can make agree between strangers."""
    return unit(fields - functional.avg_pool2d(fields, 3, 1, 1), FINEST_FLOOR)


def _terms(points: Tensor) -> Tensor:
    """(n, 2) -> (n, 6), the terms of a quadratic."""
    y, x = (points / (POINTS / 2)).T
    return torch.stack([torch.ones_like(x), x, y, x * x, x * y, y * y], 1)


class Bender:
    """Holds the warp's tables on one device."""

    def __init__(self, device: torch.device) -> None:
        ticks = torch.arange(-REACH, POINTS + REACH, device=device) - (POINTS - 1) / 2
        self._points, self._side = torch.cartesian_prod(ticks, ticks), len(ticks)
        self._at_points, self._at_blocks = _terms(self._points), _terms(block_centres().to(device))
        self._fit = torch.linalg.pinv(self._at_blocks)
        self._moves = offsets(REACH).to(device)
        self._costs = MOVE_COST * self._moves.square().sum(1)
        self._ridge = STIFFNESS * torch.eye(len(self._fit), device=device)

    def __call__(self, probes: Tensor, others: Tensor, moves: Tensor) -> Tensor:
        """Each pair's mean agreement in fine detail, starting from its blocks' (n, 36, 2) moves."""
        warps = self._fit @ moves
        for _ in range(ROUNDS):
            agreement = block_agreement(probes, self._warped(others, warps)).flatten(2)
            agreement -= self._costs
            wishes = (SHARPNESS * agreement).softmax(2) @ self._moves
            heeded = (agreement.amax(2, keepdim=True).relu().square() * self._at_blocks).mT
            warps += torch.linalg.solve(heeded @ self._at_blocks + self._ridge, heeded @ wishes)
        warped = self._warped(others, warps)[..., REACH:-REACH, REACH:-REACH]
        return (_finest(probes) * _finest(warped)).sum(1).mean((1, 2))

    def _warped(self, fields: Tensor, warps: Tensor) -> Tensor:
        places = (self._points + self._at_points @ warps).flip(-1) / (POINTS / 2)
        grid = places.view(len(fields), self._side, self._side, 2)
        return unit(functional.grid_sample(fields, grid, align_corners=False), RESAMPLED_FLOOR)
