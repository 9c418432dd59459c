"""The network that tells a pair of upright eyes from inverted ones, and from anything else."""

import torch
from torch import Tensor, nn

from app.biometrics.compiling import compile_graph
from app.biometrics.geometry import Window
from app.biometrics.image import Pixels
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.parameters import FACE_DETECTION
from app.biometrics.tensors import levels, standardise

VIEW_SIZE = (48, 32)  # width and height, in pixels


class OrientationNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for in_channels, out_channels, stride in (
            (3, 16, 2),
            (16, 32, 2),
            (32, 32, 1),
            (32, 48, 2),
        ):
            convolution = nn.Conv2d(in_channels, out_channels, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(48 * 4 * 6, 1))

    def forward(self, views: Tensor) -> Tensor:
        """(n, 3, 32, 48) -> (n, 1): the logit that a view shows two upright eyes."""
        logits: Tensor = self.layers(standardise(views))
        return logits


def orientation_view(eyes: Eyes) -> Window:
    """The window around the eyes that the network takes as input."""
    step = eyes.spacing / FACE_DETECTION.orientation_spacing_px
    return Window(eyes.above(0), eyes.angle, step, VIEW_SIZE)


class OrientationClassifier:
    def __init__(self, network: OrientationNetwork) -> None:
        blank = torch.zeros(1, *VIEW_SIZE[::-1], 3, dtype=torch.uint8)
        self._network = compile_graph(
            "eye_orientation", lambda views: network(levels(views)), network.state_dict(), blank
        )

    def __call__(self, image: Pixels, eyes: Eyes) -> float:
        """The logit that these are two upright eyes."""
        view = orientation_view(eyes).cut(image)
        return self._network(torch.from_numpy(view[None])).item()
