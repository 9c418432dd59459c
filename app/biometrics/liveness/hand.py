"""Following a hand while it closes and opens, and reading how many fingers are raised."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.liveness.likeness import cut_view, likeness
from app.biometrics.liveness.parameters import CHALLENGE, HAND
from app.biometrics.liveness.prompts import Prompt
from app.biometrics.liveness.tracker import Observation, false_match_rate
from app.biometrics.palm.hand import FINGERTIPS, WRIST, Hand, HandFinder, tint_if_grey
from app.biometrics.palm.locate import region_from_hand
from app.biometrics.palm.parameters import HAND_DETECTION
from app.biometrics.pipeline import Pipeline
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.template import Template

KNUCKLES, MIDDLE_JOINTS = [5, 9, 13, 17], [6, 10, 14, 18]
SIGNS = {0: Prompt.FIST, 1: Prompt.ONE_FINGER, 2: Prompt.TWO_FINGERS, 4: Prompt.SHOW_PALM}


@dataclass(frozen=True)
class HandObservation(Observation):
    """Its `pose` is how far the ring and little fingers reach. Every movement folds those two."""

    hand: Hand
    sign: Prompt | None
    wrist: Pixels  # a view of the skin that no finger covers
    colour: Floats  # the logarithm of that skin's red, green and blue


class HandTracker:
    max_shift, hold_frames = HAND.max_shift, HAND.hold_frames

    def __init__(self, finder: HandFinder, palms: Pipeline) -> None:
        self._finder, self._pipeline = finder, palms

    def find(self, image: Pixels) -> HandObservation:
        """The networks also find small or doubtful hands in faces, so those are left out."""
        window = self._window_of(self._finder(image).landmarks)
        found = self._observe(image, window, HAND.min_first_presence)
        if not found or found.size < HAND.min_length_px:
            raise UnusablePhoto("no_hand")
        return found

    def follow(self, image: Pixels, previous: HandObservation) -> HandObservation | None:
        return self._observe(image, previous.window, HAND.min_presence)

    def glimpses_hand(self, image: Pixels) -> bool:
        """A quick test for a large hand, before a full search."""
        return bool(self._finder.quick_detector(image))

    def sees_another(self, image: Pixels, subject: HandObservation) -> bool:
        is_large = subject.size > HAND_DETECTION.quick_min_size * max(image.shape)
        detector = self._finder.quick_detector if is_large else self._finder.detector
        image = tint_if_grey(image)
        for palm in detector(image):
            hand = (
                self._finder.fit_landmarks(image, palm) if _is_apart(palm.centre, subject) else None
            )
            if hand:
                centre, length = _palm_of(hand.landmarks)
                if _is_apart(centre, subject) and length > CHALLENGE.rival_size * subject.size:
                    return True
        return False

    def is_same(
        self, earlier: HandObservation, current: HandObservation, *, has_moved: bool
    ) -> bool:
        change = current.colour - earlier.colour
        if np.ptp(change) > HAND.max_colour_change:
            return False
        if abs(change.mean()) > HAND.max_brightness_change:
            return False
        if likeness(earlier.wrist, current.wrist) < HAND.min_wrist_likeness:
            return False
        is_wide_open = current.sign is earlier.sign is Prompt.SHOW_PALM
        return not is_wide_open or likeness(earlier.view, current.view) >= HAND.min_same_palm

    def is_turned_away(self, first: HandObservation, current: HandObservation) -> bool:
        return False

    def pose_of(self, first: HandObservation, current: HandObservation) -> Prompt | None:
        if current.sign in (None, Prompt.SHOW_PALM):
            return current.sign
        is_covered = likeness(first.view, current.view) <= HAND.max_closed_likeness
        return current.sign if is_covered else None

    def moved_gradually(
        self, prompt: Prompt, first: HandObservation, poses: Sequence[Floats]
    ) -> bool:
        """A finger can fold between two frames, so `shows_movement` judges instead."""
        return True

    def shows_movement(
        self, image: Pixels, reference: Template, first: HandObservation, current: HandObservation
    ) -> bool:
        """The fingers have begun to fold, and the same palm is still in view."""
        if current.pose.item() > HAND.max_folding_reach * first.pose.item():
            return False
        if likeness(first.view, current.view) < HAND.min_same_palm:
            return False
        try:
            template = self._pipeline.extract([region_from_hand(image, current.hand)])[0]
        except UnusablePhoto:
            return False
        return false_match_rate(self._pipeline, template, reference) <= HAND.max_folding_rate

    def _observe(
        self, image: Pixels, window: Window, min_presence: float
    ) -> HandObservation | None:
        tinted = tint_if_grey(image)
        for _ in range(3):  # the landmarks are exact only if they are framed as usual
            points, presence, right, _ = self._finder.landmarks(tinted, window)
            landmarks = window.to_image(points.reshape(-1, 3)[:, :2])
            used, window = window, self._window_of(landmarks)
            if used.is_like(window):
                break
        if presence.item() < min_presence:
            return None
        (centre, length), wrist, angle = _palm_of(landmarks), landmarks[WRIST], window.angle
        reach = np.linalg.norm(landmarks - wrist, axis=1)
        pose = (reach[FINGERTIPS] / reach[KNUCKLES])[2:].mean(keepdims=True)
        heel = (wrist + centre) / 2
        skin = Window(heel, angle, length / 32, (8, 8)).cut(image).mean((0, 1), np.float32)
        return HandObservation(
            window,
            centre,
            length,
            pose,
            cut_view(image, centre, angle, HAND.palm_view * length),
            Hand(landmarks, right.item()),
            _sign_of(reach[FINGERTIPS] / reach[MIDDLE_JOINTS]),
            cut_view(image, (3 * wrist + centre) / 4, angle, HAND.wrist_view * length),
            np.log(skin + np.float32(8)),  # the offset keeps noise in a dark frame small
        )

    def _window_of(self, landmarks: Floats) -> Window:
        knuckles, side = landmarks[KNUCKLES].mean(0), self._finder.landmarks.side
        angle = direction(landmarks[WRIST], knuckles) + math.pi / 2
        return Window(knuckles, angle, HAND.window * _palm_of(landmarks)[1] / side, (side, side))


def _is_apart(point: Floats, subject: HandObservation) -> bool:
    """The networks sometimes take a hand's fingers, or its thumb, for another palm."""
    distances = np.linalg.norm(np.vstack([subject.hand.landmarks, subject.centre]) - point, axis=1)
    return bool(distances.min() > HAND.rival_distance * subject.size)


def _palm_of(landmarks: Floats) -> tuple[Floats, float]:
    """The palm's centre and its length."""
    wrist, (index, middle, _, little) = landmarks[WRIST], landmarks[KNUCKLES]
    length = max(math.dist(wrist, middle), HAND.length_per_width * math.dist(index, little), 1)
    return (wrist + landmarks[KNUCKLES].mean(0)) / 2, length


def _sign_of(extensions: Floats) -> Prompt | None:
    """None while a finger is half folded. The thumb is not counted."""
    raised, folded = extensions > HAND.raised, extensions < HAND.folded
    return SIGNS.get(int(raised.sum())) if (raised | folded).all() else None
