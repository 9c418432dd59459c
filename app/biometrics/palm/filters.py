"""Banks of line filters, applied by FFT, and the histograms of oriented lines built on them."""

import math
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.histograms import BINS, normalised_blocks
from app.biometrics.palm.parameters import FILTERS
from app.biometrics.tensors import averaging

PALM_PX = 128
PAD_PX = 16  # mirrored around the palm, so that the FFT does not wrap one edge onto the other
SIDE_PX = PALM_PX + 2 * PAD_PX

ORIENTATIONS = 6


def _frequencies() -> tuple[Tensor, Tensor]:
    """Cycles per pixel along x and y, laid out as `fft2` does."""
    return torch.fft.fftfreq(SIDE_PX)[None], torch.fft.fftfreq(SIDE_PX)[:, None]


def _angles(orientations: int) -> Tensor:
    return (torch.arange(orientations) * math.pi / orientations).view(-1, 1, 1)


def log_gabor_bank(wavelengths_px: Sequence[float], orientations: int = ORIENTATIONS) -> Tensor:
    """Transfer functions of the filters' real, even parts: (scales, orientations, *spectrum)."""
    across, down = _frequencies()
    wavelengths = torch.tensor(wavelengths_px).view(-1, 1, 1, 1)
    octaves = (torch.hypot(across, down) * wavelengths).log()  # -inf at DC, so the gain is 0 there
    radial = (-(octaves**2) / (2 * math.log(FILTERS.radial_spread) ** 2)).exp()
    turn = (torch.atan2(down, across) - _angles(orientations) + math.pi / 2) % math.pi - math.pi / 2
    sigma = math.pi / orientations / FILTERS.angular_ratio
    below_nyquist = (across.abs() < 0.5) & (down.abs() < 0.5)  # Nyquist has no direction
    return radial * (-(turn**2) / (2 * sigma**2)).exp() * below_nyquist


def gabor_bank(wavelength_px: float, orientations: int = ORIENTATIONS) -> Tensor:
    """Transfer functions of ordinary Gabor filters of 1.5 octaves. They let some DC through."""
    across, down = _frequencies()
    sigma_px = 0.39 * wavelength_px
    angles = _angles(orientations)
    x, y = angles.cos() / wavelength_px, angles.sin() / wavelength_px
    lobes = [(across - sign * x) ** 2 + (down - sign * y) ** 2 for sign in (1, -1)]
    return (-2 * (math.pi * sigma_px) ** 2 * torch.stack(lobes)).exp().sum(0, keepdim=True)


def smoothing(sigma_px: float) -> Tensor:
    """The matrix S for which `S @ palm @ S.T` is a Gaussian blur that continues slopes at edges."""
    pixels, pad = torch.eye(PALM_PX)[None], (PAD_PX, PAD_PX)
    extended = 2 * functional.pad(pixels, pad, "replicate") - functional.pad(pixels, pad, "reflect")
    gaps = torch.arange(PALM_PX)[:, None] + PAD_PX - torch.arange(SIDE_PX)
    return (-(gaps**2) / (2 * sigma_px**2)).softmax(1) @ extended[0].T


class Bank:
    """Applies filters by FFT. The responses are real, so each complex transform gives two."""

    def __init__(self, transfers: Tensor) -> None:
        self._shape = transfers.shape[:2]
        filters = transfers.flatten(0, 1) / SIDE_PX**2
        half = (len(filters) + 1) // 2
        self._pairs = torch.complex(filters[:half], filters.roll(-half, 0)[:half])

    def __call__(self, palms: Tensor) -> Tensor:
        """(n, 1, 128, 128) -> (n, scales, orientations, 128, 128). Dark lines are negative."""
        spectra = torch.fft.fft2(functional.pad(palms, (PAD_PX,) * 4, mode="reflect"))
        pairs = torch.fft.ifft2(spectra * self._pairs, norm="forward")
        pairs = pairs[..., PAD_PX:-PAD_PX, PAD_PX:-PAD_PX]
        responses = torch.stack([pairs.real, pairs.imag], 1).flatten(1, 2)
        return torch.unflatten(responses[:, : self._shape.numel()], 1, self._shape)


def line_histograms(responses: Tensor, cell_px: int) -> Tensor:
    """Each pixel votes, with its darkest line response, for that filter's orientation."""
    by_orientation = responses.amin(1)
    darkest = by_orientation.amin(1, keepdim=True)
    votes = by_orientation.eq_(darkest).mul_(darkest.abs())
    means = averaging(PALM_PX, cell_px, cell_px, responses.device)
    cells = (means @ votes @ means.T).permute(0, 2, 3, 1)
    return normalised_blocks(cells @ _bin_shares(responses.shape[2], responses.device))


@cache
def _bin_shares(orientations: int, device: torch.device) -> Tensor:
    """(orientations, bins): a vote is shared between the two nearest bins."""
    distances = torch.arange(orientations)[:, None] * BINS / orientations - 0.5 - torch.arange(BINS)
    return (1 - ((distances + BINS / 2) % BINS - BINS / 2).abs()).relu().to(device)
