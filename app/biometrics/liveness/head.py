"""Following a head while it turns, masked or not, and reading which way it has turned."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.liveness.likeness import cut_view, likeness
from app.biometrics.liveness.parameters import CHALLENGE, HEAD
from app.biometrics.liveness.prompts import Prompt
from app.biometrics.liveness.tracker import Observation, false_match_rate
from app.biometrics.mediapipe.detector import Detection
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.corners import CornerFinder, view_of
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.face import CORNERS, LEFT_TO_RIGHT, FaceFinder
from app.biometrics.periocular.parameters import FACE_DETECTION
from app.biometrics.pipeline import Pipeline
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.template import Template

FOREHEAD, CHIN = [10, 151], [152, 175, 199]  # points of the face mesh
YAW, PITCH = 0, 1


@dataclass(frozen=True)
class HeadObservation(Observation):
    """Its `pose` is the yaw and the pitch in degrees, positive to the person's left and up."""

    template: Template  # of the eyes


class HeadTracker:
    max_shift, hold_frames = HEAD.max_shift, HEAD.hold_frames

    def __init__(self, finder: FaceFinder, corners: CornerFinder | None, eyes: Pipeline) -> None:
        self._finder, self._corners, self._pipeline = finder, corners, eyes

    def find(self, image: Pixels) -> HeadObservation:
        """It looks only for an upright face, because most frames of a door show nobody."""
        for search in self._finder.searches:
            for face in search.detector(image, search.zoom, search.min_logit)[:1]:
                if found := self._observe(image, self._window_of(face)):
                    return found
        raise UnusablePhoto("no_face")

    def follow(self, image: Pixels, previous: HeadObservation) -> HeadObservation | None:
        """The mesh finds a masked face only if it is well framed, so the detector frames it."""
        for face in self._detect(image, previous):
            if _is_at(face, previous):
                return self._observe(image, self._window_of(face), is_expected=True)
        return self._observe(image, previous.window)

    def sees_another(self, image: Pixels, subject: HeadObservation) -> bool:
        for face in self._detect(image, subject):
            other = None if _is_at(face, subject) else self._observe(image, self._window_of(face))
            if other and math.dist(other.centre, subject.centre) > subject.size:
                return other.size > CHALLENGE.rival_size * subject.size
        return False

    def is_same(
        self, earlier: HeadObservation, current: HeadObservation, *, has_moved: bool
    ) -> bool:
        rate = false_match_rate(self._pipeline, current.template, earlier.template)
        return rate <= (HEAD.max_later_step_rate if has_moved else HEAD.max_step_rate)

    def is_turned_away(self, first: HeadObservation, current: HeadObservation) -> bool:
        return math.dist(first.pose, current.pose) > HEAD.far_angle

    def pose_of(self, first: HeadObservation, current: HeadObservation) -> Prompt | None:
        yaw, pitch = (current.pose - first.pose).tolist()
        if abs(yaw) >= max(HEAD.min_yaw, abs(pitch)):
            turn = Prompt.TURN_LEFT if yaw > 0 else Prompt.TURN_RIGHT
        elif abs(pitch) >= max(HEAD.min_pitch, HEAD.pitch_over_yaw * abs(yaw)):
            turn = Prompt.LOOK_UP if pitch > 0 else Prompt.LOOK_DOWN
        else:
            return Prompt.LOOK_AHEAD if math.hypot(yaw, pitch) < HEAD.ahead else None
        is_slight_turn = abs(pitch) <= abs(yaw) < HEAD.far_angle
        limit = HEAD.max_slight_turn_likeness if is_slight_turn else HEAD.max_likeness
        return turn if likeness(first.view, current.view, HEAD.compared_share) <= limit else None

    def moved_gradually(
        self, prompt: Prompt, first: HeadObservation, poses: Sequence[Floats]
    ) -> bool:
        """Whether the head was seen part of the way, with no large step from there on."""
        axis = YAW if prompt in (Prompt.TURN_LEFT, Prompt.TURN_RIGHT) else PITCH
        sign = 1 if prompt in (Prompt.TURN_LEFT, Prompt.LOOK_UP) else -1
        angles = [sign * float(pose[axis] - first.pose[axis]) for pose in poses]
        margin = max(HEAD.min_part, HEAD.min_part_share * angles[-1])
        # One wobbling picture must not serve as both the part and the whole.
        turned = [angle for angle in angles[:-1] if angle >= margin]
        if not turned or median(turned) > angles[-1] - margin:
            return False
        for frame in reversed(range(len(poses) - 1)):
            if math.dist(poses[frame], poses[frame + 1]) > HEAD.max_step or angles[frame] < margin:
                return False
            if angles[frame] <= angles[-1] - margin:
                return math.dist(poses[frame], poses[0]) >= margin  # not an earlier picture
        return False

    def shows_movement(
        self, image: Pixels, reference: Template, first: HeadObservation, current: HeadObservation
    ) -> bool:
        """`is_same` and `moved_gradually` have shown that already."""
        return True

    def _detect(self, image: Pixels, subject: HeadObservation) -> Iterator[Detection]:
        near, _, far, _ = self._finder.searches
        face_side = subject.window.step * subject.window.size[0] / FACE_DETECTION.mesh_box_scale
        search = far if face_side < HEAD.small_face * max(image.shape) else near
        yield from search.detector(image)

    def _window_of(self, face: Detection) -> Window:
        return self._finder.mesh_window(face.centre, direction(*face.keypoints[:2]), face.side)

    def _observe(
        self, image: Pixels, window: Window, *, is_expected: bool = False
    ) -> HeadObservation | None:
        """Unless a face `is_expected` there, the mesh or the corner network must confirm it."""
        for _ in range(2):  # the first pass frames the second, so that all poses are read alike
            points, logit = self._finder.mesh(image, window)
            mesh = points.reshape(-1, 3)
            corners, (centre, side) = window.to_image(mesh[CORNERS, :2]), window.around(mesh)
            across = LEFT_TO_RIGHT @ mesh[CORNERS]
            eyes = Eyes(corners, max(math.hypot(*across) * window.step, 1))
            window = self._finder.mesh_window(centre, eyes.angle, side)
        detection = self._corners(image, view_of(eyes)) if self._corners else None
        if detection and len(detection.eyes.shown) == 2 and logit.item() > HEAD.min_mesh_logit:
            eyes = detection.eyes
        elif logit.item() <= 0 and not is_expected:
            return None
        template = self._pipeline.extract([cut_band(image, eyes)])[0]
        view = cut_view(image, eyes.above(0.1 * eyes.spacing), eyes.angle, HEAD.view * eyes.spacing)
        pose = _yaw_and_pitch(across, mesh[CHIN].mean(0) - mesh[FOREHEAD].mean(0))
        return HeadObservation(window, eyes.above(0), eyes.spacing, pose, view, template)


def _is_at(face: Detection, subject: HeadObservation) -> bool:
    return math.dist(face.centre, subject.window.centre) < HEAD.max_shift * subject.size


def _yaw_and_pitch(across: Floats, down: Floats) -> Floats:
    """From the head's axes in the mesh's space, where z points away from the camera."""
    across = across / np.linalg.norm(across)
    down = down - across * (down @ across)
    depths = np.array([across[2], -down[2] / np.linalg.norm(down)], np.float32)
    return np.asarray(np.degrees(np.arcsin(depths.clip(-1, 1))))
