"""Decoding the single-shot detectors, and choosing the subject among what they find."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.biometrics.geometry import whole_image_window
from app.biometrics.image import Floats, Pixels
from app.biometrics.mediapipe.network import Network
from app.biometrics.parameters import DETECTION


@dataclass(frozen=True)
class Detection:
    centre: Floats
    side: float
    keypoints: list[Floats]
    prominence: float  # higher for a larger and more central detection
    logit: float  # the network's confidence


class Detector:
    def __init__(self, network: Network, layers: Sequence[tuple[int, int]]) -> None:
        """`layers` gives each output grid's stride in pixels and its anchors per cell."""
        self._network = network
        anchors = []
        for stride, per_cell in layers:
            ticks = np.arange(stride / 2, network.side, stride, dtype=np.float32)
            centres = np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2)
            anchors.append(centres.repeat(per_cell, 0))
        self._anchors = np.concatenate(anchors).view(np.complex64)

    def __call__(
        self, image: Pixels, zoom: float = 1.0, min_logit: float = 0.0, angle: float = 0.0
    ) -> list[Detection]:
        """Return what is in the image, most prominent first. The view is turned by `angle`."""
        window = replace(whole_image_window(image, (self._network.side,) * 2, zoom), angle=angle)
        boxes, logits = self._network(image, window)
        candidates = (logits[:, 0] > min_logit).nonzero()[0]
        if not len(candidates):
            return []
        weights = 1 / (1 + np.exp(-logits[candidates, 0]))
        # Each row is the centre, the size and the keypoints, as x + iy.
        points = boxes[candidates].view(np.complex64)
        sides = np.maximum(points[:, 1].real, points[:, 1].imag)
        points += self._anchors[candidates]
        middle, found = complex(*window.size) / 2, []
        reach = DETECTION.centre_spread * math.hypot(*image.shape[:2]) / window.step
        # Weighted non-maximum suppression: average the best box with those near it, and repeat.
        while weights[best := weights.argmax()]:
            radius = DETECTION.merge_distance * max(sides[best], 0)
            in_cluster = abs(points[:, 0] - points[best, 0]) <= radius
            shares = weights * in_cluster / (weights @ in_cluster)
            merged, side = shares @ points, float(shares @ sides) * window.step
            centre, _, *keypoints = window.to_image(merged.view(np.float32).reshape(-1, 2))
            prominence = side * math.exp(-abs(merged[0] - middle) / reach)
            logit = float(logits[candidates[best], 0])
            found.append(Detection(centre, side, keypoints, prominence, logit))
            weights[in_cluster] = 0
        valid = [detection for detection in found if detection.side > 0]
        return sorted(valid, key=lambda detection: -detection.prominence)


def without_bystanders(detections: Sequence[Detection]) -> list[Detection]:
    """Keep those that are nearly as prominent as the first. The most prominent must be first."""
    return [
        detection
        for detection in detections
        if detection.prominence >= DETECTION.rival_prominence * detections[0].prominence
    ]
