"""The last step of aligning two palms: a smooth warp, for a tilted, cupped or stretched hand."""

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.palm.fields import POINTS, block_agreement, block_centres, offsets, unit
from app.biometrics.palm.parameters import ALIGNMENT, BENDING
from app.biometrics.tensors import averaging


def _finest(fields: Tensor) -> Tensor:
    """Without the broad principal lines, which a warp can make agree between strangers."""
    means = averaging(POINTS, 3, 1, fields.device, pad=1)
    return unit(fields - means @ fields @ means, BENDING.detail_floor)


def _terms(points: Tensor) -> Tensor:
    """(n, 2) -> (n, 6), the terms of a quadratic."""
    y, x = (points / (POINTS / 2)).T
    return torch.stack([torch.ones_like(x), x, y, x * x, x * y, y * y], 1)


class Bender:
    """Holds the warp's tables on one device."""

    def __init__(self, device: torch.device) -> None:
        ticks = (
            torch.arange(-BENDING.reach, POINTS + BENDING.reach, device=device) - (POINTS - 1) / 2
        )
        points, self._side = torch.cartesian_prod(ticks, ticks), len(ticks)
        # As `grid_sample` counts them: x before y, and from -1 to 1.
        self._points, self._at_points = (
            one.T.contiguous() / (POINTS / 2) for one in (points.flip(1), _terms(points))
        )
        self._at_blocks = _terms(block_centres().to(device))
        self._fit = torch.linalg.pinv(self._at_blocks)
        self._moves = offsets(BENDING.reach).to(device)
        self._costs = BENDING.move_cost * self._moves.square().sum(1)
        self._ridge = BENDING.stiffness * torch.eye(len(self._fit), device=device)

    def __call__(self, probes: Tensor, others: Tensor, moves: Tensor) -> Tensor:
        """Each pair's mean agreement in fine detail, starting from its blocks' (n, 36, 2) moves."""
        warps = self._fit @ moves
        for _ in range(BENDING.rounds):
            agreement = block_agreement(probes, self._warped(others, warps)).flatten(2)
            agreement -= self._costs
            wishes = (BENDING.softmax_sharpness * agreement).softmax(2) @ self._moves
            heeded = (agreement.amax(2, keepdim=True).relu().square() * self._at_blocks).mT
            warps += torch.linalg.solve(heeded @ self._at_blocks + self._ridge, heeded @ wishes)
        warped = self._warped(others, warps)[
            ..., BENDING.reach : -BENDING.reach, BENDING.reach : -BENDING.reach
        ]
        ours, theirs = _finest(torch.cat([probes, warped])).chunk(2)
        return (ours * theirs).sum((1, 2, 3)) / POINTS**2

    def _warped(self, fields: Tensor, warps: Tensor) -> Tensor:
        places = (warps.flip(2).mT @ self._at_points).add_(self._points)
        grid = places.mT.view(len(fields), self._side, self._side, 2)
        return unit(
            functional.grid_sample(fields, grid, align_corners=False), ALIGNMENT.resampled_floor
        )
