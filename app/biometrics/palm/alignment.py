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


def _halved(fields: Tensor) -> Tensor:
    means = averaging(POINTS, 2, 2, fields.device)
    return means @ fields @ means.T


def _best_nearby(maps: Tensor) -> Tensor:
    """The greatest of each 3x3 places along the first two axes."""
    for axis in (0, 1):
        last, before = maps.shape[axis] - 1, maps
        maps = before.clone()
        for ours, theirs in ((0, 1), (1, 0)):
            maps.narrow(axis, ours, last).clamp_(min=before.narrow(axis, theirs, last))
    return maps


class Aligner:
    """Holds the search's tables on one device."""

    def __init__(self, device: torch.device) -> None:
        self._grids, self._mixes = (table.to(device) for table in _pose_tables())
        self._moves = _transforms().to(device)
        width = 2 * ALIGNMENT.fine_reach + 1
        y, x = (self._moves + ALIGNMENT.fine_reach).unbind(2)
        self._picks = (y * width + x) * BLOCKS**2 + torch.arange(BLOCKS**2, device=device)
        shifts = torch.arange(-ALIGNMENT.coarse_reach, ALIGNMENT.coarse_reach + 1, device=device)
        self._shifts = torch.cartesian_prod(shifts, shifts)
        self._cells = (
            self._shifts
            % ALIGNMENT.coarse_fft_side
            * shifts.new_tensor([ALIGNMENT.coarse_fft_side, 1])
        ).sum(1)
        self._root_overlaps = (1 - self._shifts.abs() / (POINTS / 2)).prod(1).sqrt()
        self._bend = Bender(device)

    def __call__(
        self, probe: Tensor, gallery: Tensor, favourites: Sequence[int], rivals: Sequence[int]
    ) -> Tensor:
        """Score one field against (n, 6, 42, 42).

        A pair keeps the score of the last step that it was good enough for. The `rivals` are tried
        first, in one pose. Those left in doubt are searched finely in every pose and bent, and so
        are the `favourites` if everybody is in doubt. A score is the mean agreement where the palms
        overlap, times the root of the share that overlaps, which keeps the spread of strangers'
        scores the same at every shift.
        """
        copies = probe.expand(len(self._grids), -1, -1, -1)
        posed = functional.grid_sample(copies, self._grids, align_corners=False)
        posed = unit((self._mixes @ posed.flatten(2)).view_as(copies), ALIGNMENT.resampled_floor)
        by_pose, shifts = self._coarse(posed, gallery).max(2)
        coarse, poses = by_pose.max(1)
        scores = ALIGNMENT.unbent_scale * coarse

        def bent(rows: Tensor, pose: Tensor, moves: Tensor) -> Tensor:
            shift = shifts[rows, pose]
            moves = (moves + 2 * self._shifts[shift, None]).float()
            return self._bend(posed[pose], gallery[rows], moves) / self._root_overlaps[shift]

        def searched(rows: Tensor, pose: Tensor) -> tuple[Tensor, Tensor]:
            shift = shifts[rows, pose]
            fine, transform = self._fine(posed[pose], gallery[rows], 2 * self._shifts[shift])
            return fine / self._root_overlaps[shift], self._moves[transform]

        def refine(tried: Tensor, favourites: list[int]) -> None:
            """`tried` is (gallery, poses)."""
            rows, pose = tried.nonzero().T
            fine, moves = searched(rows, pose)
            best = torch.zeros_like(scores).scatter_reduce_(0, rows, fine, "amax")
            scores[rows], worthy = (
                ALIGNMENT.unbent_scale * best[rows],
                best >= ALIGNMENT.min_fine_to_bend,
            )
            worthy[favourites] = True
            if (chosen := worthy[rows] & (fine == best[rows])).any():
                scores[rows[chosen]] = bent(rows[chosen], pose[chosen], moves[chosen])

        if len(evident := (coarse >= ALIGNMENT.min_coarse_to_bend).nonzero()[:, 0]):
            scores[evident] = bent(evident, poses[evident], torch.zeros_like(self._moves[:1]))
        if likely := [row for row in rivals if coarse[row] < ALIGNMENT.min_coarse_to_bend]:
            rows = poses.new_tensor(likely)
            tries = bent(rows, poses[rows], searched(rows, poses[rows])[1])
            scores[rows] = tries.where(tries >= ALIGNMENT.certain_score, scores[rows])
            unlike = rows[tries < ALIGNMENT.min_rival_score].tolist()
            rivals = [row for row in rivals if row not in unlike]
        wanted, doubtful = (
            coarse >= ALIGNMENT.min_coarse_to_refine,
            scores < ALIGNMENT.confident_score,
        )
        in_doubt = doubtful.tolist()
        if len(gallery) <= ALIGNMENT.finalists or all(in_doubt):
            wanted[coarse.topk(min(ALIGNMENT.finalists, len(gallery))).indices] = True
        else:
            favourites = rivals
        favourites = [row for row in favourites if in_doubt[row]]
        tried = functional.one_hot(poses, len(posed)).bool() & (wanted & doubtful)[:, None]
        tried[favourites] = True
        if tried.any():
            refine(tried, favourites)
        return scores.clamp(0, 1)

    def _coarse(self, posed: Tensor, gallery: Tensor) -> Tensor:
        """-> (gallery, poses, shifts)."""
        size = (ALIGNMENT.coarse_fft_side, ALIGNMENT.coarse_fft_side)
        both = torch.fft.rfft2(_halved(torch.cat([posed, gallery])), size)
        probes, others = both[: len(posed)].conj_physical(), both[len(posed) :]
        spectra = others[:, None, 0] * probes[:, 0]
        for orientation in range(1, ORIENTATIONS):  # in place: twice as fast as one einsum
            spectra.addcmul_(others[:, None, orientation], probes[:, orientation])
        sums: Tensor = torch.fft.irfft2(spectra, size).flatten(2)[..., self._cells]
        return sums / (self._root_overlaps * (POINTS / 2) ** 2)

    def _fine(self, probes: Tensor, gallery: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor]:
        """Each pair's best mean agreement around its (y, x) shift, and the transform for it."""
        padded = functional.pad(gallery, (2 * ALIGNMENT.coarse_reach + ALIGNMENT.fine_reach,) * 4)
        side, corners = (
            POINTS + 2 * ALIGNMENT.fine_reach,
            (shifts + 2 * ALIGNMENT.coarse_reach).tolist(),
        )
        moved = [
            one[:, y : y + side, x : x + side] for one, (y, x) in zip(padded, corners, strict=True)
        ]
        agreement = block_agreement(probes, torch.stack(moved)).permute(2, 3, 1, 0).contiguous()
        table = torch.maximum(
            agreement, _best_nearby(agreement) - ALIGNMENT.block_slip_cost
        ).flatten(0, 2)
        best, transform = functional.embedding_bag(self._picks, table, mode="sum").max(0)
        return best / BLOCKS**2, transform


def _pose_tables() -> tuple[Tensor, Tensor]:
    """Turning a field moves its points, and moves each line's response between orientations."""
    degrees, scales = torch.tensor(ALIGNMENT.coarse_poses).T
    turns = degrees.deg2rad()
    cos, sin, zero = scales * turns.cos(), scales * turns.sin(), torch.zeros_like(turns)
    matrices = torch.stack([cos, -sin, zero, sin, cos, zero], 1).view(-1, 2, 3)
    grids = functional.affine_grid(matrices, [len(turns), *FIELD_SHAPE], align_corners=False)
    angles = torch.arange(ORIENTATIONS) * math.pi / ORIENTATIONS
    apart = 2 * (angles[:, None] - angles + turns.view(-1, 1, 1))
    mixes = (2 * apart.cos() + 2 * (2 * apart).cos() + (3 * apart).cos()) / ORIENTATIONS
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
