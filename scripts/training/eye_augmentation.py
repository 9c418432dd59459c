"""Random poses, clothing, light and camera faults for batches of eye patches, on any device.

A batch consists of groups. In about half of them every person gets the same changes, as strangers
do at one door. Lengths are in eye spacings from the eye's centre: x towards the nose, y downwards.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from app.biometrics.periocular.eyes import PATCH_PX
from app.biometrics.periocular.parameters import EYE_PATCH, EYE_REGION

GROUP = 16  # patches
SHARED_SHARE = 0.5  # of the groups
UNCHANGED_SHARE = 0.15  # of the patches, since a good camera is the usual case
DRAWS = 160  # random numbers for each patch; more than `augment` uses
GAMMA = 2.2


def random_table(count: int, device: torch.device) -> Tensor:
    """(draws, count) numbers from 0 to 1. A group that shares its changes has equal columns."""
    table = torch.rand(DRAWS, count // GROUP, GROUP, device=device)
    is_shared = torch.rand(count // GROUP, 1, device=device) < SHARED_SHARE
    return table[..., :1].where(is_shared, table).flatten(1)


class Draws:
    """Hands out the rows of a `random_table`, shaped to broadcast over a batch of images."""

    def __init__(self, table: Tensor) -> None:
        self._table, self._used = table, 0

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        rows = self._table[self._used : self._used + channels]
        self._used += channels
        return low + (high - low) * rows.T[..., None, None]

    def around(self, reach: float, channels: int = 1) -> Tensor:
        """From -reach to reach, and most often near 0."""
        even = self.uniform(-1, 1, channels)
        return reach * even * (0.3 + 0.7 * even.abs())

    def sometimes(self, chance: float) -> Tensor:
        return self.uniform(0, 1) < chance

    def cloth(self) -> Tensor:
        """The colour of a mask or a cap: any grey, with some tint."""
        return (self.uniform(0, 1) + self.uniform(-0.2, 0.2, 3)).clamp(0, 1)


def patch_coordinates(device: torch.device) -> tuple[Tensor, Tensor]:
    ticks = torch.arange(PATCH_PX, device=device) + 0.5
    x, y = (ticks - origin for origin in (PATCH_PX / 2, EYE_PATCH.eye_row_px))
    return x.view(1, 1, 1, -1) / EYE_PATCH.spacing_px, y.view(1, 1, -1, 1) / EYE_PATCH.spacing_px


def sample(bands: Tensor, centres: Tensor, sides: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Read (n, 80, 128, 3) bands around one eye of each. A right eye (side 1) is mirrored."""
    height, width = bands.shape[1:3]
    centre = centres[:, 0].where(sides[:, None] == 0, centres[:, 1])[..., None, None]
    direction = (1 - 2 * sides).view(-1, 1, 1, 1)
    across = centre[:, :1] / width + direction * x / EYE_REGION.band_width
    down = centre[:, 1:] / height + y / (EYE_REGION.band_above + EYE_REGION.band_below)
    grid = torch.stack(torch.broadcast_tensors(across[:, 0], down[:, 0]), 3) * 2 - 1
    images = bands.permute(0, 3, 1, 2) / 255
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


def pose(x: Tensor, y: Tensor, draws: Draws) -> tuple[Tensor, Tensor]:
    """The locator's errors and small turns of the head. They differ even within a shared group."""
    scale, turn = draws.around(0.07).exp(), draws.around(0.08)
    across = (x * (1 + draws.around(0.06)) - y * turn) * scale + draws.around(0.04)
    down = (y * (1 + draws.around(0.06)) + x * turn) * scale + draws.around(0.04)
    return across, down


def cut_off(x: Tensor, y: Tensor, draws: Draws) -> tuple[Tensor, Tensor]:
    """Repeat the pixels at an edge, as happens where a ready-cut strip or eye ends."""
    is_strip = draws.sometimes(0.22)
    free, free_inside = 9 * ~is_strip, 9 * ~(is_strip & draws.sometimes(0.5))
    x = x.clamp(draws.uniform(-0.8, -0.35) - free, draws.uniform(0.35, 0.7) + free_inside)
    return x, y.clamp(draws.uniform(-0.9, -0.2) - free, draws.uniform(0.18, 0.65) + free)


def paint(patches: Tensor, cover: Tensor, colour: Tensor) -> Tensor:
    return patches + (colour - patches) * cover.float().clamp(0, 1)


def dress(patches: Tensor, x: Tensor, y: Tensor, draws: Draws) -> Tensor:
    """Draw masks, caps or fringes, and blots."""
    sharp = 50  # edges are about one pixel wide
    edge = draws.uniform(0.14, 0.42) - draws.uniform(0.05, 0.3) * (0.5 - (x - 0.5).abs())
    edge = edge + 0.5 * (-x - draws.uniform(0.2, 0.6)).relu()
    folds = (y * draws.uniform(5, 50) + x * draws.around(25)).sin() * draws.around(0.15)
    fabric = draws.cloth() * (1 + folds + draws.around(0.5) * x)
    patches = paint(patches, (y - edge) * sharp * draws.sometimes(0.25), fabric)

    strands = (x * draws.uniform(10, 70) + y * draws.around(30)).sin() * draws.uniform(-1, 1).relu()
    brim = draws.uniform(-0.8, -0.33) + x * draws.around(0.3) + 0.1 * strands
    cap = draws.cloth().square() * (1 + 0.3 * strands)
    patches = paint(patches, (brim - y) * sharp * draws.sometimes(0.18), cap)

    in_columns = (x - draws.uniform(-0.7, 0.7)).abs() < draws.uniform(0.06, 0.25)
    in_rows = (y - draws.uniform(-0.7, 0.5)).abs() < draws.uniform(0.06, 0.25)
    blot = in_columns & in_rows & draws.sometimes(0.25)
    return paint(patches, blot, patches.mean((2, 3), keepdim=True) * draws.uniform(0.6, 1.3))


def add_glasses(patches: Tensor, x: Tensor, y: Tensor, draws: Draws) -> Tensor:
    """Frames of any thickness, with lenses that may be tinted and may reflect a lamp."""
    is_worn, power = draws.sometimes(0.16), draws.uniform(2, 4.5)
    middle, half_width = draws.uniform(0, 0.12), draws.uniform(0.36, 0.45)
    wide = (x + draws.uniform(0, 0.06)).abs() / half_width
    tall = (y - middle).abs() / draws.uniform(0.18, 0.34)
    radius = (wide**power + tall**power) ** (1 / power)
    lens = (radius < 1) & is_worn
    patches = patches * (1 - lens * draws.uniform(-0.4, 0.45).relu())
    spot_x = (x - draws.around(0.35)) / draws.uniform(0.03, 0.25)
    spot_y = (y - draws.around(0.25)) / draws.uniform(0.03, 0.15)
    glare = (-(spot_x.square() + spot_y.square()).square()).exp() * draws.uniform(-0.6, 1).relu()
    patches = paint(patches, glare * lens, draws.uniform(0.7, 1, 3))
    thickness = draws.uniform(0.6, 2.4)
    rim = thickness * (1 - draws.uniform(0, 2.5) * (y - middle).relu()) - (radius - 1).abs() * 15
    bridge_and_arm = (thickness - (y - draws.uniform(-0.12, 0)).abs() * 50) * (radius > 1)
    frame = torch.maximum(rim, bridge_and_arm) * is_worn
    return paint(patches, frame, draws.cloth() * draws.uniform(0.1, 0.9))


def relight(patches: Tensor, x: Tensor, y: Tensor, draws: Draws) -> Tensor:
    """Side light, shadows, a colour cast and the exposure, in linear light. Highlights clip."""
    stops = draws.around(1.6) * x + draws.around(1.2) * y
    waves = (x * draws.around(7) + y * draws.around(7) + draws.uniform(0, 2 * math.pi)).sin()
    angle = draws.uniform(0, 2 * math.pi)
    past_edge = x * angle.cos() + y * angle.sin() + draws.around(0.5)
    shadow = (past_edge * draws.uniform(5, 40)).sigmoid() * draws.uniform(-5, 1.5).relu()
    socket = (-(x / 0.42).square() - ((y + 0.03) / 0.22).square()).exp()
    stops = stops + draws.around(0.5) * waves - shadow - socket * draws.uniform(-3, 1.3).relu()
    exposure = draws.uniform(-2.5, 1.6).where(draws.sometimes(0.35), draws.uniform(-0.8, 0.1))
    gain = (stops + exposure).exp() * draws.around(0.45, 3).exp()
    haze = draws.uniform(-0.25, 0.08).relu() * exposure.exp()
    linear = patches.clamp(min=0.004) ** GAMMA * gain + haze
    return linear.clamp(max=1) ** (draws.around(0.4).exp() / GAMMA)


def _luma(patches: Tensor) -> Tensor:
    return 0.299 * patches[:, :1] + 0.587 * patches[:, 1:2] + 0.114 * patches[:, 2:]


def refocus(patches: Tensor, draws: Draws) -> Tensor:
    """Blur, smear in one direction, or sharpen."""
    ticks, angle = torch.arange(-3, 4, device=patches.device), draws.uniform(0, math.pi)
    along = ticks * angle.cos() + ticks[:, None] * angle.sin()
    across = ticks * angle.sin() - ticks[:, None] * angle.cos()
    sigma_px = draws.uniform(-0.8, 0.35).exp()
    spread = (along / draws.uniform(-0.5, 0.7).relu().exp()).square() + across.square()
    kernels = (-spread / (2 * sigma_px.square())).flatten(1).softmax(1).view(-1, 1, 7, 7)
    padded = functional.pad(patches, (3, 3, 3, 3), "replicate").transpose(0, 1).contiguous()
    soft = functional.conv2d(padded, kernels, groups=len(kernels)).transpose(0, 1)
    amount = draws.uniform(-1.8, 2.2).clamp(max=1) * draws.sometimes(0.7)
    return patches + (soft - patches) * amount


def record(patches: Tensor, draws: Draws) -> Tensor:
    """Sensor noise, the camera's saturation or a grey picture, and rounding to bytes."""
    noise = torch.randn_like(patches[:, :1]) + 0.5 * torch.randn_like(patches)
    patches = patches + noise * draws.uniform(-0.02, 0.022).relu()
    grey = _luma(patches)
    patches = grey + (patches - grey) * draws.uniform(0.45, 1.35) * ~draws.sometimes(0.15)
    return (patches.clamp(0, 1) * 255).round() / 255


def augment(patches: Tensor, x: Tensor, y: Tensor, draws: Draws) -> Tensor:
    """Everything after sampling. `x` and `y` are the coordinates that `cut_off` returned."""
    dressed = dress(add_glasses(patches, x, y, draws), x, y, draws)
    changed = record(refocus(relight(dressed, x, y, draws), draws), draws)
    return patches.where(draws.sometimes(UNCHANGED_SHARE), changed)
