"""Finding the eyes in a photo of a face, masked or not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.mediapipe.detector import Detection, Detector, without_bystanders
from app.biometrics.mediapipe.network import Network
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.orientation import OrientationClassifier
from app.biometrics.periocular.parameters import FACE_DETECTION

CORNERS = [33, 133, 362, 263]  # of the face mesh, from the picture's left to its right
LEFT_TO_RIGHT = np.array([-0.5, -0.5, 0.5, 0.5], np.float32)  # from one eye's centre to the other's

QUARTER_TURNS = (0.0, math.pi / 2, math.pi, -math.pi / 2)  # each view finds faces within 45° of it


@dataclass(frozen=True)
class Face:
    eyes: Eyes
    yaw: float  # radians away from the camera, to either side
    mesh_logit: float | None  # None for a face that the detector alone has placed

    @property
    def sure(self) -> bool:
        """Whether the mesh network confirms the face. With a mask, it often does not."""
        return self.mesh_logit is not None and self.mesh_logit > 0


class Search(NamedTuple):
    detector: Detector
    zoom: float
    min_logit: float


class FaceFinder:
    def __init__(self, models: Path, orientation: OrientationClassifier | None = None) -> None:
        self._orientation = orientation
        near = Detector(Network(models, "face_detection_short_range", -1), [(8, 2), (16, 6)])
        far = Detector(Network(models, "face_detection_full_range_sparse", -1), [(4, 1)])
        self.searches = [  # cheapest first
            Search(near, 1.0, 0.0),
            Search(near, FACE_DETECTION.close_up_zoom, 0.0),
            Search(far, 1.0, 0.0),
            Search(near, FACE_DETECTION.close_up_zoom, FACE_DETECTION.last_resort_logit),
        ]
        self.mesh = Network(models, "face_landmark")

    def __call__(self, image: Pixels) -> Iterator[list[Face]]:
        """Yield the prominent faces that each search finds, whichever way up the photo is.

        MediaPipe also reports an upside-down face as upright, but with less confidence. So all
        four quarter turns are compared, unless the detector is confident.
        """

        @cache
        def detect(search: Search, angle: float) -> list[Detection]:
            return without_bystanders(search.detector(image, search.zoom, search.min_logit, angle))

        @cache
        def face_at(search: Search, angle: float, rank: int) -> Face:
            return self._fit_mesh(image, detect(search, angle)[rank])

        @cache
        def upright_score(angle: float) -> float:
            """How strongly the networks suggest that the face is upright at this angle."""
            best = -math.inf
            for search in self.searches:
                if found := detect(search, angle):
                    face = face_at(search, angle, 0)
                    mesh_logit = face.mesh_logit or 0
                    best = found[0].logit + FACE_DETECTION.mesh_logit_weight * mesh_logit
                    if self._orientation:
                        upright_logit = self._orientation(image, face.eyes)
                        best += FACE_DETECTION.orientation_weight * upright_logit
                    break
            return best + (0 if angle else FACE_DETECTION.upright_bonus)

        first = detect(self.searches[0], 0.0)
        is_confident = first and first[0].logit > FACE_DETECTION.upright_logit
        is_upright = is_confident or upright_score(0.0) > FACE_DETECTION.upright_evidence
        angle = 0.0 if is_upright else max(QUARTER_TURNS, key=upright_score)
        for search in self.searches:
            found = detect(search, angle)
            if len(found) == 1 and search.zoom == 1 and (frontal := _frontal_face(found[0])):
                yield [frontal]
            yield [face_at(search, angle, rank) for rank in range(len(found))]

    def mesh_window(self, centre: Floats, angle: float, side: float) -> Window:
        """How the mesh network expects a face with this box to be framed."""
        step = FACE_DETECTION.mesh_box_scale * side / self.mesh.side
        return Window(centre, angle, step, (self.mesh.side,) * 2)

    def _fit_mesh(self, image: Pixels, face: Detection) -> Face:
        """Run the face mesh network on a detection, to get the eye corners and the yaw."""
        next_window = self.mesh_window(face.centre, direction(*face.keypoints[:2]), face.side)
        for _ in range(2):  # if the first pass is badly framed, its mesh frames a second pass
            mesh, logit = self.mesh(image, window := next_window)
            mesh = mesh.reshape(-1, 3)
            corners, (centre, side) = window.to_image(mesh[CORNERS, :2]), window.around(mesh)
            next_window = self.mesh_window(centre, direction(corners[0], corners[3]), side)
            if logit.item() > 0 and window.is_like(next_window):
                break
        eye_to_eye = (LEFT_TO_RIGHT @ mesh[CORNERS]).tolist()
        spacing = math.hypot(*eye_to_eye)
        yaw = math.asin(abs(eye_to_eye[2]) / spacing)
        return Face(Eyes(corners, spacing * window.step), yaw, logit.item())


def _frontal_face(face: Detection) -> Face | None:
    """A face from the detector's keypoints alone, or None if it does not face the camera."""
    left, right, nose = (complex(*point.tolist()) for point in face.keypoints[:3])
    if left == right:
        return None
    nose_position = ((nose - left) / (right - left)).real  # 0 at the left eye, 1 at the right
    if abs(nose_position - 0.5) > FACE_DETECTION.max_frontal_nose_offset:
        return None
    corners = np.array([face.keypoints[side] for side in (0, 0, 1, 1)])
    return Face(Eyes(corners, abs(right - left)), yaw=0, mesh_logit=None)
