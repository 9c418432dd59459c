"""Finding the eyes in a photo of a face, masked or not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.mediapipe.detector import Detection, Detector, comparable
from app.biometrics.mediapipe.network import Network
from app.biometrics.periocular.eyes import Eyes

CORNERS = [33, 133, 362, 263]  # of the face mesh, from the picture's left to its right
LEFT_TO_RIGHT = np.array([-0.5, -0.5, 0.5, 0.5], np.float32)  # from one eye's centre to the other's
FACE_ROOM = 1.5  # the mesh network expects the face to fill 1/1.5 of its input
TIGHT_CROP_ZOOM = 0.55  # the detector misses a face that fills the picture
# How far the nose lies to one side, in eye spacings. Under it, no face was turned by over 32°.
FRONTAL = 0.25
FAINT_LOGIT = -1.5  # a last resort, for large masks; the eyes still have to be confirmed


@dataclass(frozen=True)
class Face:
    eyes: Eyes
    yaw: float  # radians away from the camera, to either side
    sure: bool  # the mesh network vouches for it, which it often will not under a mask
    rough: bool = False  # placed by the detector alone


class FaceFinder:
    def __init__(self, models: Path) -> None:
        self._near = Detector(Network(models, "face_detection_short_range", -1), [(8, 2), (16, 6)])
        self._far = Detector(Network(models, "face_detection_full_range_sparse", -1), [(4, 1)])
        self._mesh = Network(models, "face_landmark")

    def __call__(self, image: Pixels) -> Iterator[list[Face]]:
        """Yield the prominent faces that each way of looking finds, cheapest way first."""
        for detector, zoom, min_logit in (
            (self._near, 1.0, 0.0),
            (self._near, TIGHT_CROP_ZOOM, 0.0),
            (self._far, 1.0, 0.0),
            (self._near, TIGHT_CROP_ZOOM, FAINT_LOGIT),
        ):
            found = comparable(detector(image, zoom, min_logit))
            if len(found) == 1 and zoom == 1 and (rough := _if_frontal(found[0])):
                yield [rough]
            yield [self._meshed(image, one) for one in found]

    def _meshed(self, image: Pixels, face: Detection) -> Face:
        def framing(centre: Floats, angle: float, side: float) -> Window:
            return Window(centre, angle, FACE_ROOM * side / self._mesh.side, (self._mesh.side,) * 2)

        better = framing(face.centre, direction(*face.keypoints[:2]), face.side)
        for _ in range(2):  # if the first look was badly framed, its mesh frames a second
            mesh, logit = self._mesh(image, window := better)
            mesh = mesh.reshape(-1, 3)
            corners, (centre, side) = window.to_image(mesh[CORNERS, :2]), window.around(mesh)
            better = framing(centre, direction(corners[0], corners[3]), side)
            if logit.item() > 0 and window.is_like(better):
                break
        apart = (LEFT_TO_RIGHT @ mesh[CORNERS]).tolist()
        spacing = math.hypot(*apart)
        yaw = math.asin(abs(apart[2]) / spacing)
        return Face(Eyes(corners, spacing * window.step), yaw, sure=logit.item() > 0)


def _if_frontal(face: Detection) -> Face | None:
    left, right, nose = (complex(*point.tolist()) for point in face.keypoints[:3])
    if left == right or abs(((nose - left) / (right - left)).real - 0.5) > FRONTAL:
        return None
    corners = np.array([face.keypoints[side] for side in (0, 0, 1, 1)])
    return Face(Eyes(corners, abs(right - left)), yaw=0, sure=False, rough=True)
