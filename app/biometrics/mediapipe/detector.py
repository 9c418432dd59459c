"""Decoding the single-shot detectors, and choosing the subject among what they find."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.biometrics.geometry import whole
from app.biometrics.image import Floats, Pixels
from app.biometrics.mediapipe.network import Network

SAME_OBJECT = 0.6  # boxes whose centres are closer than this many sides are merged
CENTRE_SPREAD = 0.35  # in image diagonals: at this distance from the middle, prominence is 1/e
COMPARABLE = 0.7  # a second subject this prominent, relative to the first, is no bystander


@dataclass(frozen=True)
class Detection:
    centre: Floats
    side: float
    keypoints: Floats  # (n, 2)
    prominence: float  # large and central is prominent


class Detector:
    def __init__(self, network: Network, layers: Sequence[tuple[int, int]]) -> None:
        """`layers` gives each output grid's stride in pixels and its anchors per cell."""
        self._network = network
        anchors = []
        for stride, per_cell in layers:
            ticks = np.arange(stride / 2, network.side, stride, dtype=np.float32)
            anchors.append(
                np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2).repeat(per_cell, 0)
            )
        self._anchors = np.concatenate(anchors)

    def __call__(self, image: Pixels, zoom: float = 1.0, min_logit: float = 0.0) -> list[Detection]:
        """Return what is in the image, most prominent first."""
        window = whole(image, (self._network.side,) * 2, zoom)
        boxes, logits = self._network(image, window)
        kept = np.flatnonzero(logits[:, 0] > min_logit)
        weights = 1 / (1 + np.exp(-logits[kept, 0]))
        boxes = boxes[kept].reshape(len(kept), boxes.shape[1] // 2, 2)
        sides = boxes[:, 1].max(1) * window.step
        points = window.to_image(np.delete(boxes, 1, axis=1) + self._anchors[kept, None])
        reach = CENTRE_SPREAD * 2 * float(np.linalg.norm(window.centre))
        found = []
        while weights.any():
            best = weights.argmax()
            apart = np.linalg.norm(points[:, 0] - points[best, 0], axis=1)
            same = apart <= SAME_OBJECT * max(sides[best], 0)
            merged = np.average(points, axis=0, weights=weights * same)
            side = float(np.average(sides, weights=weights * same))
            off_centre = float(np.linalg.norm(merged[0] - window.centre)) / reach
            found.append(Detection(merged[0], side, merged[1:], side * np.exp(-off_centre)))
            weights[same] = 0
        return sorted((one for one in found if one.side > 0), key=lambda one: -one.prominence)


def comparable(detections: Sequence[Detection]) -> list[Detection]:
    """Leave out the bystanders."""
    return [one for one in detections if one.prominence >= COMPARABLE * detections[0].prominence]
