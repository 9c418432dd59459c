"""Making a trained network as quick as its device allows."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

CPU = torch.device("cpu")


class Served(nn.Module):
    """Takes and gives float32. Within, it uses bfloat16 if it may, and the CPU has that."""

    def __init__(self, network: nn.Module, device: torch.device, *, may_round: bool) -> None:
        super().__init__()
        _fold_batch_norms(network.eval())
        one_dnn = device.type == "cpu" and torch.backends.mkldnn.is_available()
        rounds = may_round and one_dnn and torch.cpu.get_capabilities().get("avx512_bf16", False)
        self._dtype = torch.bfloat16 if rounds else torch.float32
        self.network = network.requires_grad_(False).to(device, self._dtype)
        self.network.to(memory_format=torch.channels_last)
        for name, layer in list(network.named_modules()):
            if one_dnn and isinstance(layer, nn.Conv2d):
                network.set_submodule(name, _Packed(layer))

    def forward(self, images: Tensor) -> Tensor:
        outputs: Tensor = self.network(images.to(self._dtype, memory_format=torch.channels_last))
        return outputs.float()


class _Packed(nn.Module):
    """A convolution whose weights are laid out for oneDNN once, and not again at every call."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._shape = list(layer.padding), list(layer.stride), list(layer.dilation), layer.groups
        self._weight = torch.ops.mkldnn._reorder_convolution_weight(
            layer.weight, *self._shape, None
        )
        self._bias = layer.bias

    def forward(self, maps: Tensor) -> Tensor:
        convolve = torch.ops.mkldnn._convolution_pointwise.default
        result: Tensor = convolve(maps, self._weight, self._bias, *self._shape, "none", [], "")
        return result


def _fold_batch_norms(network: nn.Module) -> None:
    """Merge each batch norm into the convolution that is declared before it."""
    for parent in list(network.modules()):
        for (first, convolution), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(convolution, norm))
                setattr(parent, second, nn.Identity())
