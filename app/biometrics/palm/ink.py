"""The network that finds ink and other foreign patterns on a palm, and tells skin from wood."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.biometrics.compiling import compile_graph
from app.biometrics.image import Floats
from app.biometrics.palm.fields import POINTS
from app.biometrics.palm.filters import PALM_PX, smoothing
from app.biometrics.palm.parameters import INK_MASK, INK_REFUSAL
from app.biometrics.tensors import levels
from app.biometrics.weights import Weights, load_network


def _layer(
    in_channels: int, out_channels: int, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


class InkNetwork(nn.Module):
    blur: Tensor
    colours: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("blur", smoothing(INK_MASK.shading_sigma_px), persistent=False)
        colours = torch.tensor(INK_MASK.opponent_colours).view(3, 3, 1, 1)
        self.register_buffer("colours", colours, persistent=False)
        self.fine = nn.Sequential(_layer(4, 16, 2), _layer(16, 32, 2), _layer(32, 32))
        self.coarse = nn.Sequential(_layer(32, 48, 2), _layer(48, 48), _layer(48, 48, dilation=2))
        self.whole = nn.Sequential(_layer(48, 64, 2), nn.AdaptiveAvgPool2d(1))
        self.from_coarse, self.from_whole = nn.Conv2d(48, 32, 1), nn.Conv2d(64, 32, 1)
        self.marked = nn.Sequential(nn.ReLU(), _layer(32, 16), nn.Conv2d(16, 1, 1))
        self.not_palm = nn.Conv2d(64, 1, 1)

    def detail(self, palms: Tensor) -> Tensor:
        """(n, 3, 128, 128) levels from 0 to 1 -> (n, 4, 128, 128), without shading or skin tone."""
        logs = functional.conv2d((palms + INK_MASK.dark_level).log(), self.colours)
        detail = logs - self.blur @ logs @ self.blur.T
        brightness = detail[:, :1]
        relative = brightness / (6 * brightness.abs().mean((2, 3), keepdim=True) + 0.01)
        return torch.cat([detail, relative], 1).tanh()

    def forward(self, detail: Tensor) -> Tensor:
        """-> (n, 1 + 42 * 42) logits.

        The first says that the picture is not a palm. Each of the others is the share of a point
        of the line field that comes from ink and not from the skin.
        """
        fine = self.fine(detail)
        coarse = self.coarse(fine)
        whole = self.whole(coarse)
        context = self.from_coarse(coarse) + self.from_whole(whole)
        marked = self.marked(fine + functional.interpolate(context, scale_factor=2.0))
        marked = functional.interpolate(marked, (POINTS, POINTS), mode="bilinear")
        return torch.cat([self.not_palm(whole).flatten(1), marked.flatten(1)], 1)


class InkFinder:
    def __init__(self, weights: Weights, device: torch.device) -> None:
        network = load_network(InkNetwork(), weights, "palm_marks", device)
        self.network = compile_graph(
            "palm_marks",
            lambda palms: network(network.detail(levels(palms))),
            network.state_dict(),
            torch.zeros(1, PALM_PX, PALM_PX, 3, dtype=torch.uint8, device=device),
        )

    def __call__(self, palms: Tensor) -> tuple[Tensor, list[str | None]]:
        """(n, 128, 128, 3) bytes -> an (n, 1, 42, 42) mask of ink-free points, and refusals."""
        probabilities = self.network(palms).sigmoid()
        bare = (probabilities[:, 1:] <= INK_MASK.faint_share).float().view(-1, 1, POINTS, POINTS)
        return bare, [_refusal(row[0], row[1:]) for row in probabilities.cpu().numpy()]


def _refusal(not_palm: float, shares: Floats) -> str | None:
    if not_palm > INK_REFUSAL.max_not_palm:
        return "no_palm"
    faint_area = (shares > INK_MASK.faint_share).mean()
    strong_area = (shares > INK_REFUSAL.strong_share).mean()
    if faint_area > INK_REFUSAL.max_faint_area or strong_area > INK_REFUSAL.max_strong_area:
        return "palm_marked"
    return None
