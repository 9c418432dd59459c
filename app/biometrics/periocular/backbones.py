"""The paper's seven ImageNet networks, without their last layer."""

from pathlib import Path
from typing import Literal

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from app.biometrics import hub
from app.errors import SetupError

Name = Literal["alexnet", "googlenet", "resnet50", "resnet101", "vgg16", "vgg19", "inception_v3"]

# Hugging Face repositories whose tensors carry torchvision's names.
ON_THE_HUB = {"resnet50": "timm/resnet50.a1_in1k", "resnet101": "timm/resnet101.a1_in1k"}
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def weights_file(name: Name, model_dir: Path) -> Path:
    """torchvision's own file if it is in the folder, or else the hub's."""
    from torchvision import models  # slow to load, and few sites need it

    url = models.get_model_weights(name)["IMAGENET1K_V1"].url
    file = model_dir / Path(url).name
    if file.is_file():
        return file
    missing = SetupError(f"The weights of {name} are missing. Download {url} into {model_dir}.")
    if name not in ON_THE_HUB:
        raise missing
    return hub.download(ON_THE_HUB[name], "model.safetensors", missing)


def architecture(name: Name) -> nn.Module:
    """The whole network, shaped like its published weights."""
    from torchvision import models

    inception = {"init_weights": False, "transform_input": True}
    network: nn.Module = models.get_model(
        name, **(inception if name in ("googlenet", "inception_v3") else {})
    )
    return network


class Backbone(nn.Module):
    def __init__(self, name: Name, file: Path) -> None:
        super().__init__()
        self._side = 299 if name == "inception_v3" else 224
        self.network = architecture(name)
        read = load_file if file.suffix == ".safetensors" else torch.load
        self.network.load_state_dict(read(file))
        last = "classifier.6" if name.startswith(("alexnet", "vgg")) else "fc"
        self.network.set_submodule(last, nn.Identity())
        self.eval().requires_grad_(False)

    def forward(self, rois: Tensor) -> Tensor:
        mean, deviation = (
            rois.new_tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_DEVIATION)
        )
        large = functional.interpolate((rois - mean) / deviation, self._side, mode="bilinear")
        features: Tensor = self.network(large)
        return features
