"""Line fields: at every third pixel, six oriented filters' responses, centred and of length 1.

The dot product of two such points says how well their lines agree. Nothing here is trained.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.palm.filters import ORIENTATIONS
from app.biometrics.palm.parameters import LINE_FEATURES
from app.biometrics.tensors import averaging

POOL_PX = 3
POINTS = 42  # along a field's side
FIELD_SHAPE = (ORIENTATIONS, POINTS, POINTS)
BLOCKS, BLOCK = 6, 7  # blocks along a field's side; points along a block's side


def line_strengths(responses: Tensor) -> Tensor:
    """(n, 6, 128, 128) filter responses -> (n, 6, 42, 42), pooled and centred."""
    means = _pooling(responses.device)
    pooled = means @ responses @ means.T
    return pooled - pooled.mean(1, keepdim=True)


def line_fields(responses: Tensor, bare: Tensor | float = 1.0) -> Tensor:
    """(n, 6, 128, 128) filter responses -> (n, 6, 42, 42) line fields.

    `bare` is (n, 1, 42, 42), and 0 where there is ink. Those points add nothing to a score.
    """
    points = unit(line_strengths(responses), floor=1e-5) * bare
    return unit(_whitened(points), floor=1e-5) * bare


def _whitened(fields: Tensor) -> Tensor:
    """Flatten each field's spectrum. This weakens the long lines that strangers share."""
    size = (LINE_FEATURES.whitening_fft_side, LINE_FEATURES.whitening_fft_side)
    spectra = torch.fft.rfft2(fields, size)
    down, across = _spectrum_smoothing(fields.device)
    power = down @ (spectra * spectra.conj()).real @ across
    floor = LINE_FEATURES.whitening_floor * power.mean((1, 2, 3), keepdim=True) + 1e-12
    whitened: Tensor = torch.fft.irfft2(spectra * (power + floor).rsqrt(), size)
    return whitened[..., :POINTS, :POINTS]


@cache
def _pooling(device: torch.device) -> Tensor:
    return functional.pad(averaging(POINTS * POOL_PX, POOL_PX, POOL_PX, device), (1, 1))


@cache
def _spectrum_smoothing(device: torch.device) -> tuple[Tensor, Tensor]:
    """Matrices that average 5x5 frequencies of a half spectrum.

    A half spectrum wraps around vertically, and is mirrored at its left and right edges.
    """
    fft_side = LINE_FEATURES.whitening_fft_side
    down, across = (
        functional.avg_pool1d(functional.pad(torch.eye(side, device=device), (2, 2), mode), 5, 1)
        for side, mode in ((fft_side, "circular"), (fft_side // 2 + 1, "reflect"))
    )
    return down.T, across


def unit(fields: Tensor, floor: float) -> Tensor:
    """Scale each point to length 1, except those shorter than `floor`, which hold no line."""
    return fields * (fields * fields).sum(1, keepdim=True).clamp_(min=floor**2).rsqrt_()


def block_centres() -> Tensor:
    """(36, 2): y and x in points, from the field's centre."""
    ticks = (torch.arange(BLOCKS) - (BLOCKS - 1) / 2) * BLOCK
    return torch.cartesian_prod(ticks, ticks)


def offsets(reach: int) -> Tensor:
    """Every (y, x) within `reach`, in the order of a flattened `block_agreement`."""
    steps = torch.arange(-reach, reach + 1.0)
    return torch.cartesian_prod(steps, steps)


def block_agreement(probes: Tensor, others: Tensor) -> Tensor:
    """Slide each block of each probe over the other field, which has r more points on each side.

    (n, 6, 42, 42) and (n, 6, 42 + 2r, 42 + 2r) -> (n, 36, 2r + 1, 2r + 1), each at most 1.
    """
    span = BLOCK + others.shape[-1] - POINTS
    areas = others.unfold(2, span, BLOCK).unfold(3, span, BLOCK).permute(4, 5, 0, 2, 3, 1)
    blocks = probes.unfold(2, BLOCK, BLOCK).unfold(3, BLOCK, BLOCK).permute(0, 2, 3, 1, 4, 5)
    # One group for each block and orientation: a depthwise convolution, which is fast.
    areas = areas.reshape(1, span, span, -1).permute(0, 3, 1, 2)
    sums = functional.conv2d(areas, blocks.reshape(-1, 1, BLOCK, BLOCK), groups=areas.shape[1])
    return sums.view(len(probes), BLOCKS**2, ORIENTATIONS, *sums.shape[2:]).sum(2) / BLOCK**2
