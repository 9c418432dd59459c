"""Finding eye corners with nothing but the eyes to go by: in a ready-cut strip, or above a mask."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from app.biometrics.geometry import Window
from app.biometrics.image import Pixels
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.tensors import as_batch, standardise

VIEW_SIZE = (128, 64)  # width and height, in pixels
VIEW_SPACING_PX = 52  # between the eyes, once a first guess has framed them
VIEW_LIFT_PX = 8  # of the view's centre above the eyes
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
        return maps.reshape(len(views), 2, CHANNELS, -1).transpose(2, 3)


def cell_centres() -> Tensor:
    """(cells, 2), as x and y in the view."""
    across, down = (torch.arange(STRIDE_PX / 2, size, STRIDE_PX) for size in VIEW_SIZE)
    return torch.cartesian_prod(down, across).flip(1)


def framing(eyes: Eyes) -> Window:
    """The view in which the network sees these eyes best."""
    step = eyes.spacing / VIEW_SPACING_PX
    return Window(eyes.middle + eyes.up * VIEW_LIFT_PX * step, eyes.angle, step, VIEW_SIZE)


@dataclass(frozen=True)
class Sighting:
    eyes: Eyes
    hidden: float  # how likely it is that dark lenses cover them


class CornerFinder:
    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._cells = cell_centres().numpy()

    @torch.inference_mode()
    def __call__(self, image: Pixels, view: Window) -> Sighting | None:
        sides = self._network(as_batch(view.cut(image)[None]))[0].numpy()
        peaks = sides[..., PRESENT].argmax(1)
        strengths = sides[[0, 1], peaks, PRESENT]
        shown = strengths > -1  # an eye between four cells is split among them
        if np.abs(np.diff(self._cells[peaks], axis=0)).max() <= STRIDE_PX:
            shown[strengths.argmin()] = False  # one eye, taken for both a left and a right
        corners, readings = np.full((2, 2, 2), np.nan, np.float32), []
        for side in np.flatnonzero(shown):
            near = np.abs(self._cells - self._cells[peaks[side]]).max(1) <= STRIDE_PX
            cells = sides[side, near]
            cells[:, CORNERS] = cells[:, CORNERS] * STRIDE_PX + np.tile(self._cells[near], 2)
            reading = np.average(cells, axis=0, weights=_sigmoid(cells[:, PRESENT]))
            corners[side] = view.to_image(reading[CORNERS].reshape(2, 2))
            readings.append(reading)
        if not readings:
            return None
        mean = np.mean(readings, axis=0)
        spacing = float(np.exp(mean[SPACING])) * VIEW_SPACING_PX * view.step
        return Sighting(Eyes(corners.reshape(4, 2), spacing), float(_sigmoid(mean[HIDDEN])))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-30, 30))))
