"""The minimum cost of a request: decoding, and one pass of each network as the server runs it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from app.biometrics import weights
from app.biometrics.compiling import compile_graph
from app.biometrics.image import decode
from app.biometrics.mediapipe.network import Network
from app.biometrics.palm.ink import InkFinder
from app.biometrics.palm.parameters import HAND_DETECTION
from app.biometrics.periocular.corners import CornerFinder, CornerNetwork
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.network import EyeNetwork, compile_eye_network
from app.settings import Settings

MEDIAPIPE = {
    "palm": {"palm_detection_lite": HAND_DETECTION.quick_scale, "hand_landmark_lite": 1.0},
    "periocular": {"face_detection_short_range": 1.0},
}


def floor(modality: str, photo: bytes) -> Callable[[], object]:
    steps: list[Callable[[], object]] = [partial(decode, photo)]
    for name, scale in MEDIAPIPE[modality].items():
        network = Network(Settings().model_dir, name, scale=scale)
        steps.append(partial(network.run, np.zeros((1, network.side, network.side, 3), np.float32)))
    if modality == "palm":
        ink = InkFinder(weights.read_shipped(["palm_marks"]), torch.device("cpu")).network
        steps.append(partial(ink, torch.zeros(1, 128, 128, 3, dtype=torch.uint8)))
    else:
        tensors = weights.read_shipped(["eye_corners", "eye_network", "gender"])
        corners = CornerFinder(
            weights.load_network(CornerNetwork(), tensors, "eye_corners")
        ).network
        eyes = compile_eye_network(
            weights.load_network(EyeNetwork(), tensors, "eye_network"), torch.device("cpu")
        )
        gender = weights.load_network(GenderNetwork(), tensors, "gender")
        rois = torch.zeros(2, 3, 64, 64)
        steps += [
            partial(corners, torch.zeros(1, 64, 128, 3, dtype=torch.uint8)),
            partial(eyes, torch.zeros(2, 64, 64, 3, dtype=torch.uint8)),
            partial(compile_graph("gender", gender, tensors, rois), rois),
        ]
    return torch.inference_mode()(lambda: [step() for step in steps])
