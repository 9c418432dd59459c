"""Finding eye corners from the eyes alone: in a ready-cut strip, or above a mask."""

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

# The channels of each output cell. There is one set for the left eye and one for the right.
PRESENT, HIDDEN, SPACING, CORNERS = 0, 1, 2, slice(3, 7)
CHANNELS = 7


class CornerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        in_channels = 3
        plan = [(16, 2, 1), (32, 2, 1), (32, 1, 1), (64, 2, 1), (64, 1, 1), (64, 1, 2), (64, 1, 1)]
        for out_channels, stride, dilation in plan:
            convolution = nn.Conv2d(
                in_channels, out_channels, 3, stride, dilation, dilation, bias=False
            )
            layers += [convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True)]
            in_channels = out_channels
        self.layers = nn.Sequential(*layers, nn.Conv2d(in_channels, 2 * CHANNELS, 1))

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
        self._neighbours = np.abs(cells[:, None] - cells).max(2) <= STRIDE_PX
        self._corner_origins = np.tile(cells, 2)

    def __call__(self, image: Pixels, view: Window) -> EyeDetection | None:
        """Find one or both eyes in the view, or return None."""
        pixels = torch.from_numpy(view.cut(image)[None])
        outputs = self.network(pixels).numpy()[0]  # (2, cells, 7)
        peaks = outputs[..., PRESENT].argmax(1).tolist()
        logits = [float(outputs[side, peaks[side], PRESENT]) for side in (0, 1)]
        # The threshold is low because an eye's response may be split between four cells.
        shown = [side for side in (0, 1) if logits[side] > -1]
        if len(shown) == 2 and self._neighbours[peaks[0], peaks[1]]:  # both peaks are the same eye
            del shown[logits[1] < logits[0]]
        if not shown:
            return None
        weights = expit(outputs[..., PRESENT]) * self._neighbours[peaks]
        weights /= weights.sum(1, keepdims=True) + 1e-30
        averaged = (weights[:, None] @ outputs)[:, 0]
        corners = np.full((2, 4), np.nan, np.float32)
        corners[shown] = (averaged[:, CORNERS] * STRIDE_PX + weights @ self._corner_origins)[shown]
        mean = (averaged[shown[0]] + averaged[shown[-1]]) / 2
        spacing = math.exp(mean[SPACING]) * EYE_REGION.view_spacing_px * view.step
        return EyeDetection(
            Eyes(view.to_image(corners.reshape(4, 2)), spacing),
            float(expit(mean[HIDDEN])),
        )
