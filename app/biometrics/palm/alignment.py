"""Comparing palms by aligning their line fields: coarsely, finely, and then by bending."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.palm.bending import Bender
from app.biometrics.palm.fields import (
    BLOCKS,
    FIELD_SHAPE,
    POINTS,
    block_agreement,
    block_centres,
    unit,
)
from app.biometrics.palm.filters import ORIENTATIONS
from app.biometrics.palm.parameters import ALIGNMENT
from app.biometrics.tensors import averaging


def _half_resolution(fields: Tensor) -> Tensor:
    means = averaging(POINTS, 2, 2, fields.device)
    return means @ fields @ means.T


def _neighbourhood_max(maps: Tensor) -> Tensor:
    """The maximum of each 3x3 neighbourhood along the first two axes."""
    for axis in (0, 1):
        last, before = maps.shape[axis] - 1, maps
        maps = before.clone()
        for ours, theirs in ((0, 1), (1, 0)):
            maps.narrow(axis, ours, last).clamp_(min=before.narrow(axis, theirs, last))
    return maps


class Aligner:
    """Aligns and scores line fields. Its lookup tables are on one device."""

    def __init__(self, device: torch.device) -> None:
        self._grids, self._orientation_mixes = (table.to(device) for table in _pose_tables())
        self._moves = _transforms().to(device)
        width = 2 * ALIGNMENT.fine_reach + 1
        y, x = (self._moves + ALIGNMENT.fine_reach).unbind(2)
        self._table_rows = (y * width + x) * BLOCKS**2 + torch.arange(BLOCKS**2, device=device)
        shifts = torch.arange(-ALIGNMENT.coarse_reach, ALIGNMENT.coarse_reach + 1, device=device)
        self._shifts = torch.cartesian_prod(shifts, shifts)
        fft_side = ALIGNMENT.coarse_fft_side
        self._shift_indices = (self._shifts % fft_side * shifts.new_tensor([fft_side, 1])).sum(1)
        self._root_overlaps = (1 - self._shifts.abs() / (POINTS / 2)).prod(1).sqrt()
        self._bend = Bender(device)

    def __call__(
        self, probe: Tensor, gallery: Tensor, favourites: Sequence[int], rivals: Sequence[int]
    ) -> Tensor:
        """Score a (6, 42, 42) field against an (n, 6, 42, 42) gallery. Returns (n,) scores.

        The steps are a coarse search, a fine search and bending. A pair gets the score of the last
        step that it reaches. `favourites` and `rivals` are gallery rows. The rivals are tried
        first, in one pose. Those that are still uncertain get the fine search in every pose, and
        are bent. So are the favourites, if every row is uncertain.

        A score is the mean agreement where the palms overlap, times the square root of the share
        that overlaps. That factor gives strangers' scores the same spread at every shift.
        """
        copies = probe.expand(len(self._grids), -1, -1, -1)
        posed = functional.grid_sample(copies, self._grids, align_corners=False)
        mixed = (self._orientation_mixes @ posed.flatten(2)).view_as(copies)
        posed = unit(mixed, ALIGNMENT.resampled_floor)
        score_by_pose, shifts = self._coarse(posed, gallery).max(2)
        coarse, poses = score_by_pose.max(1)
        scores = ALIGNMENT.unbent_scale * coarse

        def bend(rows: Tensor, pose: Tensor, moves: Tensor) -> Tensor:
            shift = shifts[rows, pose]
            moves = (moves + 2 * self._shifts[shift, None]).float()
            return self._bend(posed[pose], gallery[rows], moves) / self._root_overlaps[shift]

        def fine_search(rows: Tensor, pose: Tensor) -> tuple[Tensor, Tensor]:
            shift = shifts[rows, pose]
            fine, transform = self._fine(posed[pose], gallery[rows], 2 * self._shifts[shift])
            return fine / self._root_overlaps[shift], self._moves[transform]

        def refine(to_search: Tensor, favourites: list[int]) -> None:
            """Update `scores`. `to_search` is a (gallery, poses) mask for the fine search."""
            rows, pose = to_search.nonzero().T
            fine, moves = fine_search(rows, pose)
            best = torch.zeros_like(scores).scatter_reduce_(0, rows, fine, "amax")
            scores[rows] = ALIGNMENT.unbent_scale * best[rows]
            should_bend = best >= ALIGNMENT.min_fine_to_bend
            should_bend[favourites] = True
            if (chosen := should_bend[rows] & (fine == best[rows])).any():
                scores[rows[chosen]] = bend(rows[chosen], pose[chosen], moves[chosen])

        # Rows with a high coarse score skip the fine search.
        strong_rows = (coarse >= ALIGNMENT.min_coarse_to_bend).nonzero()[:, 0]
        if len(strong_rows):
            no_moves = torch.zeros_like(self._moves[:1])
            scores[strong_rows] = bend(strong_rows, poses[strong_rows], no_moves)

        # Try the other rivals in their best pose, and drop those that score low.
        if weak_rivals := [row for row in rivals if coarse[row] < ALIGNMENT.min_coarse_to_bend]:
            rows = poses.new_tensor(weak_rivals)
            _, moves = fine_search(rows, poses[rows])
            rival_scores = bend(rows, poses[rows], moves)
            scores[rows] = rival_scores.where(rival_scores >= ALIGNMENT.certain_score, scores[rows])
            rejected = rows[rival_scores < ALIGNMENT.min_rival_score].tolist()
            rivals = [row for row in rivals if row not in rejected]

        # Refine the promising rows that are still uncertain.
        promising = coarse >= ALIGNMENT.min_coarse_to_refine
        uncertain = scores < ALIGNMENT.confident_score
        is_uncertain = uncertain.tolist()
        if len(gallery) <= ALIGNMENT.finalists or all(is_uncertain):
            finalists = coarse.topk(min(ALIGNMENT.finalists, len(gallery))).indices
            promising[finalists] = True
        else:
            favourites = rivals
        favourites = [row for row in favourites if is_uncertain[row]]
        to_search = functional.one_hot(poses, len(posed)).bool() & (promising & uncertain)[:, None]
        to_search[favourites] = True
        if to_search.any():
            refine(to_search, favourites)
        return scores.clamp(0, 1)

    def _coarse(self, posed: Tensor, gallery: Tensor) -> Tensor:
        """Coarse scores by FFT cross-correlation, of shape (gallery, poses, shifts)."""
        size = (ALIGNMENT.coarse_fft_side, ALIGNMENT.coarse_fft_side)
        both = torch.fft.rfft2(_half_resolution(torch.cat([posed, gallery])), size)
        probes, others = both[: len(posed)].conj_physical(), both[len(posed) :]
        spectra = others[:, None, 0] * probes[:, 0]
        for orientation in range(1, ORIENTATIONS):  # in place: twice as fast as one einsum
            spectra.addcmul_(others[:, None, orientation], probes[:, orientation])
        sums: Tensor = torch.fft.irfft2(spectra, size).flatten(2)[..., self._shift_indices]
        return sums / (self._root_overlaps * (POINTS / 2) ** 2)

    def _fine(self, probes: Tensor, gallery: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor]:
        """Each pair's best mean agreement around its (y, x) shift, and the transform for it."""
        padded = functional.pad(gallery, (2 * ALIGNMENT.coarse_reach + ALIGNMENT.fine_reach,) * 4)
        side = POINTS + 2 * ALIGNMENT.fine_reach
        corners = (shifts + 2 * ALIGNMENT.coarse_reach).tolist()
        moved = [
            field[:, y : y + side, x : x + side]
            for field, (y, x) in zip(padded, corners, strict=True)
        ]
        agreement = block_agreement(probes, torch.stack(moved)).permute(2, 3, 1, 0).contiguous()
        with_slip = _neighbourhood_max(agreement) - ALIGNMENT.block_slip_cost
        table = torch.maximum(agreement, with_slip).flatten(0, 2)
        best, transform = functional.embedding_bag(self._table_rows, table, mode="sum").max(0)
        return best / BLOCKS**2, transform


def _pose_tables() -> tuple[Tensor, Tensor]:
    """A sampling grid and a (6, 6) orientation mixing matrix for each coarse pose.

    Rotating a field moves its points, and also moves each line's response between orientations.
    """
    degrees, scales = torch.tensor(ALIGNMENT.coarse_poses).T
    turns = degrees.deg2rad()
    cos, sin, zero = scales * turns.cos(), scales * turns.sin(), torch.zeros_like(turns)
    matrices = torch.stack([cos, -sin, zero, sin, cos, zero], 1).view(-1, 2, 3)
    grids = functional.affine_grid(matrices, [len(turns), *FIELD_SHAPE], align_corners=False)
    angles = torch.arange(ORIENTATIONS) * math.pi / ORIENTATIONS
    phases = 2 * (angles[:, None] - angles + turns.view(-1, 1, 1))
    mixes = (2 * phases.cos() + 2 * (2 * phases).cos() + (3 * phases).cos()) / ORIENTATIONS
    return grids, mixes


def _transforms() -> Tensor:
    """(transforms, blocks, 2): how far each transform moves each block, in whole points."""
    moves = []
    for turn, scale, *shift in itertools.product(
        map(math.radians, ALIGNMENT.fine_degrees),
        ALIGNMENT.fine_scales,
        ALIGNMENT.fine_shifts,
        ALIGNMENT.fine_shifts,
    ):
        cos, sin = scale * math.cos(turn), scale * math.sin(turn)
        matrix = torch.tensor([[cos - 1, sin], [-sin, cos - 1]])
        moves.append(block_centres() @ matrix + torch.tensor(shift))
    return torch.stack(moves).round().long().clamp(-ALIGNMENT.fine_reach, ALIGNMENT.fine_reach)
