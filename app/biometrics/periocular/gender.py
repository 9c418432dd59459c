"""The paper's five-layer gender network. Only its features are used; gender is never stored."""

from torch import Tensor, nn

FILTERS = (16, 16, 32, 32, 64)


class GenderNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for in_channels, out_channels in zip((3, *FILTERS), FILTERS, strict=False):
            convolution = nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(out_channels), nn.ReLU(), nn.MaxPool2d(2)]
        self.convolutions = nn.Sequential(*layers[:-1])
        self.classifier = nn.Sequential(layers[-1], nn.Flatten(), nn.Linear(4 * FILTERS[-1], 2))

    def forward(self, rois: Tensor) -> Tensor:
        """(n, 3, 64, 64) -> conv 5's (n, 64, 4, 4): the 1,024 features."""
        maps: Tensor = self.convolutions(rois - 0.5)
        return maps

    def logits(self, rois: Tensor) -> Tensor:
        """(n, 2), for female and male."""
        logits: Tensor = self.classifier(self(rois))
        return logits
