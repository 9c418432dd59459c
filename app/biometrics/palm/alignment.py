"""Comparing palms by aligning their line fields, coarse to fine. Nothing here is trained.

A line field holds, at every third pixel, the responses of six oriented filters, centred and
scaled to length 1. The dot product of two such points says how well their lines agree.
"""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.palm.filters import ORIENTATIONS

POOL_PX = 3
POINTS = 42  # along a field's side
FIELD_SHAPE = (ORIENTATIONS, POINTS, POINTS)
WHITENING_SIDE = 48  # of the FFT
WHITENING_FLOOR = 0.3  # of the mean power; weaker frequencies are mostly noise

# Coarse: whole fields at half resolution, at every shift in each of these poses (degrees, scale).
COARSE_POSES = [(0, 1.0), (-10, 1.0), (10, 1.0), (0, 0.88), (0, 1.14)]
COARSE_REACH = 8  # half-resolution points, so 48 px
COARSE_SIDE = 32  # of the FFT: a half-resolution field and the reach
FINALISTS = 6  # this many go on to the fine search, and with them any that are...
PROMISING = 0.15  # ...at least this good, which a stranger rarely is

# Fine: blocks, each free to slip a little from where a similarity transform puts it.
BLOCKS, BLOCK = 6, 7  # along a side; points along a block's side
FINE_REACH = 4  # points
FINE_SHIFTS = (-2, -1, 0, 1, 2)  # points
FINE_TURNS = [math.radians(degrees) for degrees in (-7, -3.5, 0, 3.5, 7)]
FINE_SCALES = (0.93, 1.0, 1.07)
SLIP_COST = 0.1  # for one point, out of a block's best possible agreement of 1


def line_fields(responses: Tensor) -> Tensor:
    """(n, 6, 128, 128) filter responses -> (n, 6, 42, 42)."""
    pooled = functional.avg_pool2d(responses[..., 1:-1, 1:-1], POOL_PX)
    return _unit(_whitened(_unit(pooled - pooled.mean(1, keepdim=True), floor=1e-5)), floor=1e-5)


def _whitened(fields: Tensor) -> Tensor:
    """Flatten each field's spectrum. That plays down the long lines which strangers share."""
    size = (WHITENING_SIDE, WHITENING_SIDE)
    spectra = torch.fft.rfft2(fields, size)
    power = functional.pad(spectra.abs().square(), (0, 0, 2, 2), mode="circular")
    power = functional.avg_pool2d(functional.pad(power, (2, 2, 0, 0), mode="reflect"), 5, 1)
    floor = WHITENING_FLOOR * power.mean((1, 2, 3), keepdim=True) + 1e-12
    whitened: Tensor = torch.fft.irfft2(spectra * (power + floor).rsqrt(), size)
    return whitened[..., :POINTS, :POINTS]


def _unit(fields: Tensor, floor: float) -> Tensor:
    """Scale each point to length 1, except those shorter than `floor`, which hold no line."""
    return fields * fields.square().sum(1, keepdim=True).clamp(min=floor**2).rsqrt()


def _halved(fields: Tensor) -> Tensor:
    rows = fields[..., ::2, :] + fields[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


class Aligner:
    """Holds the search's tables on one device."""

    def __init__(self, device: torch.device) -> None:
        self._grids, self._mixes = (table.to(device) for table in _pose_tables())
        self._placements = _placements().to(device)
        shifts = torch.arange(-COARSE_REACH, COARSE_REACH + 1, device=device)
        self._shifts = torch.cartesian_prod(shifts, shifts)
        self._cells = (self._shifts % COARSE_SIDE * shifts.new_tensor([COARSE_SIDE, 1])).sum(1)
        self._overlaps = (1 - self._shifts.abs() / (POINTS / 2)).prod(1)

    def __call__(self, probe: Tensor, gallery: Tensor, favourites: Sequence[int] = ()) -> Tensor:
        """Score one field against (n, 6, 42, 42).

        Those that are neither promising nor among the `favourites` keep their low, coarse score.
        A score is the mean agreement where the palms overlap, times the root of the share that
        overlaps. That keeps the spread of strangers' scores the same at every shift.
        """
        copies = probe.expand(len(self._grids), -1, -1, -1)
        posed = functional.grid_sample(copies, self._grids, align_corners=False)
        posed = _unit((self._mixes @ posed.flatten(2)).view_as(copies), floor=0.3)
        scores, best = self._coarse(posed, gallery).flatten(1).max(1)
        finalists = max(min(FINALISTS, len(gallery)), int((scores >= PROMISING).sum()))
        kept = best.new_tensor(sorted({*scores.topk(finalists).indices.tolist(), *favourites}))
        pose, shift = best[kept] // len(self._shifts), best[kept] % len(self._shifts)
        fine = self._fine(posed[pose], gallery[kept], 2 * self._shifts[shift])
        scores[kept] = fine / self._overlaps[shift].sqrt()
        return scores.clamp(0, 1)

    def _coarse(self, posed: Tensor, gallery: Tensor) -> Tensor:
        """-> (gallery, poses, shifts)."""
        size = (COARSE_SIDE, COARSE_SIDE)
        probes, others = (torch.fft.rfft2(_halved(fields), size) for fields in (posed, gallery))
        probes = probes.conj_physical()
        spectra = others[:, None, 0] * probes[:, 0]
        for orientation in range(1, ORIENTATIONS):  # in place: twice as fast as one einsum
            spectra.addcmul_(others[:, None, orientation], probes[:, orientation])
        sums: Tensor = torch.fft.irfft2(spectra, size).flatten(2)[..., self._cells]
        return sums / (self._overlaps.sqrt() * (POINTS / 2) ** 2)

    def _fine(self, probes: Tensor, gallery: Tensor, shifts: Tensor) -> Tensor:
        """The best mean agreement of each pair, searched around its (y, x) shift."""
        count, span = len(gallery), BLOCK + 2 * FINE_REACH
        pad = 2 * COARSE_REACH + FINE_REACH
        padded = functional.pad(gallery, (pad,) * 4)
        side = POINTS + 2 * FINE_REACH
        corners = (shifts + 2 * COARSE_REACH).tolist()
        moved = torch.stack(
            [
                one[:, y : y + side, x : x + side]
                for one, (y, x) in zip(padded, corners, strict=True)
            ]
        )
        areas = moved.unfold(2, span, BLOCK).unfold(3, span, BLOCK).permute(1, 4, 5, 0, 2, 3)
        blocks = probes.unfold(2, BLOCK, BLOCK).unfold(3, BLOCK, BLOCK).permute(0, 2, 3, 1, 4, 5)
        # One group for each block and orientation: a depthwise convolution, which is fast.
        areas = areas.permute(1, 2, 3, 4, 5, 0).reshape(1, span, span, -1).permute(0, 3, 1, 2)
        sums = functional.conv2d(areas, blocks.reshape(-1, 1, BLOCK, BLOCK), groups=areas.shape[1])
        agreement = sums.view(count, BLOCKS**2, ORIENTATIONS, *sums.shape[2:]).sum(2) / BLOCK**2
        slipped = functional.max_pool2d(agreement, 3, 1, 1) - SLIP_COST
        return (torch.maximum(agreement, slipped).flatten(1) @ self._placements).amax(1)


def _pose_tables() -> tuple[Tensor, Tensor]:
    """Turning a field moves its points, and moves each line's response between orientations."""
    degrees, scales = torch.tensor(COARSE_POSES).T
    turns = degrees.deg2rad()
    cos, sin, zero = scales * turns.cos(), scales * turns.sin(), torch.zeros_like(turns)
    matrices = torch.stack([cos, -sin, zero, sin, cos, zero], 1).view(-1, 2, 3)
    grids = functional.affine_grid(matrices, [len(turns), *FIELD_SHAPE], align_corners=False)
    angles = torch.arange(ORIENTATIONS) * math.pi / ORIENTATIONS
    apart = 2 * (angles[:, None] - angles + turns.view(-1, 1, 1))
    mixes = (2 * apart.cos() + 2 * (2 * apart).cos() + (3 * apart).cos()) / ORIENTATIONS
    return grids, mixes


def _placements() -> Tensor:
    """(blocks * offsets, transforms): which offset each transform gives each block, as a mean."""
    ticks = (torch.arange(BLOCKS) - (BLOCKS - 1) / 2) * BLOCK
    centres = torch.cartesian_prod(ticks, ticks)
    width, columns = 2 * FINE_REACH + 1, []
    for turn, scale, *shift in itertools.product(FINE_TURNS, FINE_SCALES, FINE_SHIFTS, FINE_SHIFTS):
        cos, sin = scale * math.cos(turn), scale * math.sin(turn)
        offsets = centres @ torch.tensor([[cos - 1, sin], [-sin, cos - 1]]) + torch.tensor(shift)
        y, x = (offsets.round().long().clamp(-FINE_REACH, FINE_REACH) + FINE_REACH).T
        columns.append(functional.one_hot(y * width + x, width**2).flatten())
    return torch.stack(columns, 1) / BLOCKS**2
