"""The network that turns one eye's patch into a vector."""

from collections import OrderedDict
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from app.biometrics.compiling import Function, compile_graph
from app.biometrics.periocular.eyes import PATCH_PX
from app.biometrics.periocular.parameters import SERVING
from app.biometrics.tensors import levels, standardise

EMBEDDING_SIZE, ACTIVITY_SIZE = 256, 512


class _Block(nn.Module):
    """A ResNet block with torchvision's layer names. Importing torchvision takes a second."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        stride = out_channels // in_channels
        self.conv1 = nn.Conv2d(in_channels, out_channels, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(out_channels)
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(out_channels)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [
                    nn.Conv2d(in_channels, out_channels, 1, stride, bias=False),
                    nn.BatchNorm2d(out_channels),
                ]
            )

    def forward(self, maps: Tensor) -> Tensor:
        inner = functional.relu(self.bn1(self.conv1(maps)))
        return functional.relu(self.bn2(self.conv2(inner)) + self.downsample(maps))


class EyeNetwork(nn.Module):
    """ResNet-18 up to `layer3`. The head sees the whole map, so that position is kept."""

    def __init__(self) -> None:
        super().__init__()
        stem = OrderedDict[str, nn.Module](
            conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
            bn1=nn.BatchNorm2d(64),
            relu=nn.ReLU(inplace=True),
            maxpool=nn.MaxPool2d(3, 2, 1),
        )
        self.trunk = nn.Sequential(stem)
        for number, (in_channels, out_channels) in enumerate(pairwise((64, 64, 128, 256)), 1):
            layer = nn.Sequential(
                _Block(in_channels, out_channels), _Block(out_channels, out_channels)
            )
            self.trunk.add_module(f"layer{number}", layer)
        self.head = nn.Sequential(
            nn.BatchNorm2d(256),
            nn.Flatten(),
            nn.Dropout(0.25),
            nn.Linear(256 * (PATCH_PX // 16) ** 2, EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(EMBEDDING_SIZE, affine=False),
        )

    def forward(self, patches: Tensor) -> Tensor:
        """(n, 3, 64, 64) levels on any scale -> (n, 256), not normalised."""
        embeddings: Tensor = self.head(self.trunk(standardise(patches)))
        return embeddings

    def with_activity(self, patches: Tensor) -> Tensor:
        """-> (n, 256 + 512): the embedding, then each channel's mean after each stage."""
        maps, means = standardise(patches), []
        for name, stage in self.trunk.named_children():
            maps = stage(maps)
            if name.startswith(("maxpool", "layer")):
                means.append(functional.adaptive_avg_pool2d(maps, 1).flatten(1))
        return torch.cat([self.head(maps), *means], 1)


def compile_eye_network(network: EyeNetwork, device: torch.device) -> Function:
    """(n, 64, 64, 3) bytes -> `with_activity`. On a CPU it is in int8, and three times as fast."""
    return compile_graph(
        "eye_network",
        lambda patches: network.with_activity(levels(patches)),
        network.state_dict(),
        _calibration_images().to(device),
        int8=SERVING.int8,
    )


def _calibration_images() -> Tensor:
    """Coloured noise at several scales. It calibrates int8's ranges as well as real eyes do."""
    random, images = np.random.default_rng(0), []
    for side in (4, 8, 16, 32) * 8:
        coarse = 210 * random.random((side, side, 1)) + 45 * random.random((side, side, 3))
        image = cv2.resize(coarse.astype(np.uint8), (PATCH_PX,) * 2, None, 0, 0, cv2.INTER_CUBIC)
        images.append(image)
    return torch.from_numpy(np.array(images))
