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
        for before, after, stride in ((3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 48, 2)):
            convolution = nn.Conv2d(before, after, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(48 * 4 * 6, 1))

    def forward(self, views: Tensor) -> Tensor:
        """(n, 3, 32, 48) -> (n, 1): the logit that a view shows two upright eyes."""
        logits: Tensor = self.layers(standardise(views))
        return logits


def orientation_view(eyes: Eyes) -> Window:
    return Window(
        eyes.above(0), eyes.angle, eyes.spacing / FACE_DETECTION.orientation_spacing_px, VIEW_SIZE
    )


class OrientationClassifier:
    def __init__(self, network: OrientationNetwork) -> None:
        blank = torch.zeros(1, *VIEW_SIZE[::-1], 3, dtype=torch.uint8)
        self._network = compile_graph(
            "eye_orientation", lambda views: network(levels(views)), network.state_dict(), blank
        )

    def __call__(self, image: Pixels, eyes: Eyes) -> float:
        return self._network(torch.from_numpy(orientation_view(eyes).cut(image)[None])).item()
