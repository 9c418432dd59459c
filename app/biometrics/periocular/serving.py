"""The eye network, as quick as its device allows."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from app.biometrics.compiling import Function, compiled
from app.biometrics.periocular.eyes import PATCH_PX
from app.biometrics.periocular.network import EyeNetwork
from app.biometrics.tensors import levels, standardise

ONE_DNN: Any = torch.ops.mkldnn


def served(network: EyeNetwork, device: torch.device) -> Function:
    """(n, 64, 64, 3) bytes -> (n, 256).

    It was trained in bfloat16, which moves a score by 0.001. With int8 it would be 0.007.
    """
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False):
        return _InBfloat16(network)
    example = torch.zeros(2, PATCH_PX, PATCH_PX, 3, dtype=torch.uint8, device=device)
    return compiled(lambda patches: network(levels(patches)), example)


class _InBfloat16:
    """ONNX Runtime has no bfloat16 on these CPUs, so the layers go to oneDNN one by one."""

    def __init__(self, network: EyeNetwork) -> None:
        trunk = network.trunk
        self._stem = _Convolution(trunk.conv1, trunk.bn1)
        self._blocks = [
            (
                _Convolution(block.conv1, block.bn1),
                _Convolution(block.conv2, block.bn2),
                block.downsample and _Convolution(block.downsample[0], block.downsample[1], "none"),
            )
            for block in (*trunk.layer1, *trunk.layer2, *trunk.layer3)
        ]
        self._norm, _, _, linear, self._last_norm = network.head
        self._head = ONE_DNN._reorder_linear_weight(linear.weight.bfloat16(), 2), None

    def __call__(self, patches: Tensor) -> Tensor:
        maps = functional.max_pool2d(self._stem(standardise(levels(patches)).bfloat16()), 3, 2, 1)
        for first, second, shortcut in self._blocks:
            maps = second.plus(first(maps), shortcut(maps) if shortcut else maps)
        rows = self._norm(maps).flatten(1)
        rows = ONE_DNN._linear_pointwise.default(rows, *self._head, "none", [], "")
        embeddings: Tensor = self._last_norm(rows.float())
        return embeddings


class _Convolution:
    """With its batch norm and its ReLU, and with weights laid out once, not at every call."""

    def __init__(self, layer: nn.Conv2d, norm: nn.BatchNorm2d, then: str = "relu") -> None:
        layer = fuse_conv_bn_eval(layer, norm).bfloat16()
        shape = list(layer.padding), list(layer.stride), list(layer.dilation), layer.groups
        weight = layer.weight.contiguous(memory_format=torch.channels_last)
        self._arguments = ONE_DNN._reorder_convolution_weight(weight, *shape), layer.bias, *shape
        self._then: tuple[str, list[float], str] = then, [], ""

    def __call__(self, maps: Tensor) -> Tensor:
        result: Tensor = ONE_DNN._convolution_pointwise.default(maps, *self._arguments, *self._then)
        return result

    def plus(self, maps: Tensor, other: Tensor) -> Tensor:
        convolve = ONE_DNN._convolution_pointwise.binary
        result: Tensor = convolve(maps, other, *self._arguments, "add", None, *self._then)
        return result
