"""The network that turns one eye's patch into a vector."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models import resnet18

from app.biometrics.compiling import Function, compiled
from app.biometrics.periocular.eyes import PATCH_PX
from app.biometrics.tensors import levels, standardise

EMBEDDING_SIZE = 256


class EyeNetwork(nn.Module):
    """ResNet-18 up to `layer3`. The head sees the whole map, so that position is kept."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = resnet18()
        del self.trunk.layer4, self.trunk.fc
        self.head = nn.Sequential(
            nn.BatchNorm2d(256),
            nn.Flatten(),
            nn.Dropout(0.25),
            nn.Linear(256 * (PATCH_PX // 16) ** 2, EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(EMBEDDING_SIZE, affine=False),
        )

    def forward(self, patches: Tensor) -> Tensor:
        """(n, 3, 64, 64) levels on any scale -> (n, 256), not normalised."""
        trunk = self.trunk
        maps = trunk.maxpool(trunk.relu(trunk.bn1(trunk.conv1(standardise(patches)))))
        embeddings: Tensor = self.head(trunk.layer3(trunk.layer2(trunk.layer1(maps))))
        return embeddings


def served(network: EyeNetwork, device: torch.device) -> Function:
    """(n, 64, 64, 3) bytes -> (n, 256). On a CPU it works in int8, at three times the speed."""
    return compiled(lambda patches: network(levels(patches)), _clouds().to(device), int8=True)


def _clouds() -> Tensor:
    """Tinted noise of several grains. It sets int8's ranges as well as real eyes do."""
    random, clouds = np.random.default_rng(0), []
    for side in (4, 8, 16, 32) * 8:
        coarse = 210 * random.random((side, side, 1)) + 45 * random.random((side, side, 3))
        clouds.append(
            cv2.resize(coarse.astype(np.uint8), (PATCH_PX,) * 2, None, 0, 0, cv2.INTER_CUBIC)
        )
    return torch.from_numpy(np.array(clouds))
