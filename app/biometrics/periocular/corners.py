"""Finding eye corners with nothing but the eyes to go by: in a ready-cut strip, or above a mask."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from app.biometrics.compiling import compile_graph
from app.biometrics.geometry import Window
from app.biometrics.image import Pixels
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.parameters import EYE_REGION
from app.biometrics.tensors import levels, standardise

VIEW_SIZE = (128, 64)  # width and height, in pixels
STRIDE_PX = 8

# What each cell of the output says about the left eye, and again about the right.
PRESENT, HIDDEN, SPACING, CORNERS = 0, 1, 2, slice(3, 7)
CHANNELS = 7


class CornerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        before = 3
        plan = [(16, 2, 1), (32, 2, 1), (32, 1, 1), (64, 2, 1), (64, 1, 1), (64, 1, 2), (64, 1, 1)]
        for after, stride, gap in plan:
            convolution = nn.Conv2d(before, after, 3, stride, gap, gap, bias=False)
            layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
            before = after
        self.layers = nn.Sequential(*layers, nn.Conv2d(before, 2 * CHANNELS, 1))

    def forward(self, views: Tensor) -> Tensor:
        """(n, 3, 64, 128) -> (n, 2, cells, 7). Corners are in strides from the cell's centre."""
        maps: Tensor = self.layers(standardise(views))
        return maps.reshape(views.shape[0], 2, CHANNELS, -1).transpose(2, 3)


def cell_centres() -> Tensor:
    """(cells, 2), as x and y in the view."""
    across, down = (torch.arange(STRIDE_PX / 2, size, STRIDE_PX) for size in VIEW_SIZE)
    return torch.cartesian_prod(down, across).flip(1)


def view_of(eyes: Eyes) -> Window:
    """The view in which the network sees these eyes best."""
    step = eyes.spacing / EYE_REGION.view_spacing_px
    return Window(eyes.above(EYE_REGION.view_offset_px * step), eyes.angle, step, VIEW_SIZE)


@dataclass(frozen=True)
class EyeDetection:
    eyes: Eyes
    hidden: float  # how likely it is that dark lenses cover them


class CornerFinder:
    def __init__(self, network: CornerNetwork) -> None:
        blank = torch.zeros(1, *VIEW_SIZE[::-1], 3, dtype=torch.uint8)
        self.network = compile_graph(
            "eye_corners", lambda views: network(levels(views)), network.state_dict(), blank
        )
        cells = cell_centres().numpy()
        self._near = np.abs(cells[:, None] - cells).max(2) <= STRIDE_PX
        self._twice = np.tile(cells, 2)

    def __call__(self, image: Pixels, view: Window) -> EyeDetection | None:
        sides = self.network(torch.from_numpy(view.cut(image)[None])).numpy()[0]
        peaks = sides[..., PRESENT].argmax(1).tolist()
        strengths = [float(sides[side, peaks[side], PRESENT]) for side in (0, 1)]
        shown = [side for side in (0, 1) if strengths[side] > -1]  # four cells may share an eye
        if len(shown) == 2 and self._near[peaks[0], peaks[1]]:  # one eye, taken for both
            del shown[strengths[1] < strengths[0]]
        if not shown:
            return None
        weights = expit(sides[..., PRESENT]) * self._near[peaks]
        weights /= weights.sum(1, keepdims=True) + 1e-30
        readings = (weights[:, None] @ sides)[:, 0]
        corners = np.full((2, 4), np.nan, np.float32)
        corners[shown] = (readings[:, CORNERS] * STRIDE_PX + weights @ self._twice)[shown]
        mean = (readings[shown[0]] + readings[shown[-1]]) / 2
        spacing = math.exp(mean[SPACING]) * EYE_REGION.view_spacing_px * view.step
        return EyeDetection(
            Eyes(view.to_image(corners.reshape(4, 2)), spacing),
            float(expit(mean[HIDDEN])),
        )
