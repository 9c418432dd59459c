"""Finding a hand in an ordinary photo, at any rotation, and cutting out its palm."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.biometrics.geometry import Window, direction
from app.biometrics.image import Floats, Pixels
from app.biometrics.mediapipe.detector import Detection, Detector, without_bystanders
from app.biometrics.mediapipe.network import Network
from app.biometrics.palm.parameters import HAND_DETECTION
from app.biometrics.refusals import UnusablePhoto

WRIST, INDEX_KNUCKLE, MIDDLE_KNUCKLE, LITTLE_KNUCKLE = 0, 5, 9, 17
PALM_POINTS = [0, 1, 2, 5, 9, 13, 17]
FINGERTIPS = [8, 12, 16, 20]


@dataclass(frozen=True)
class Hand:
    landmarks: Floats  # (21, 2)
    right: float  # the confidence that it is a right hand, from 0 to 1

    @property
    def thumb_on_right(self) -> bool:
        """Whether the thumb is on the picture's right when the fingers point up."""
        index, little = self.landmarks[[INDEX_KNUCKLE, LITTLE_KNUCKLE]] - self.landmarks[WRIST]
        return bool(little[0] * index[1] - little[1] * index[0] > 0)

    @property
    def palm_shown(self) -> float:
        """From 0 to 1. A right hand shows its palm when its thumb is on the picture's right."""
        return self.right if self.thumb_on_right else 1 - self.right


class HandFinder:
    def __init__(self, models: Path) -> None:
        self.quick_detector, self.detector = (
            Detector(Network(models, "palm_detection_lite", scale=scale), [(8, 2), (16, 6)])
            for scale in (HAND_DETECTION.quick_scale, 1.0)
        )
        self.landmarks = Network(models, "hand_landmark_lite")

    def __call__(self, image: Pixels) -> Hand:
        """Return the most prominent hand, or raise `UnusablePhoto`."""
        image = tint_if_grey(image)
        palms = self.quick_detector(image, 1.0, HAND_DETECTION.quick_min_logit)
        if len(palms) == 1 and palms[0].side > HAND_DETECTION.quick_min_size * max(image.shape):
            hand = self.fit_landmarks(image, palms[0])
            if hand and hand.palm_shown > HAND_DETECTION.confident_palm_side:
                return hand
        uncertain: list[Hand] = []
        for zoom in (1.0, HAND_DETECTION.close_up_zoom):
            palms = self.detector(image, zoom, HAND_DETECTION.min_logit)
            hands: list[Hand] = []
            while palms and not hands:
                prominent = without_bystanders(palms)
                hands = [hand for palm in prominent if (hand := self.fit_landmarks(image, palm))]
                palms = palms[len(prominent) :]
            if any(_are_different_hands(hands[0], other) for other in hands[1:]):
                raise UnusablePhoto("several_hands")
            if hands and hands[0].palm_shown > HAND_DETECTION.confident_palm_side:
                return hands[0]
            uncertain += hands[:1]  # its landmarks may be wrong, so try the next zoom
        if uncertain:
            return uncertain[0]
        raise UnusablePhoto("no_hand")

    def fit_landmarks(self, image: Pixels, palm: Detection) -> Hand | None:
        """Run the landmark network on a detected palm. None if it finds no hand there."""
        side = self.landmarks.side
        angle = direction(palm.keypoints[0], palm.keypoints[2]) + math.pi / 2
        up = np.array([math.sin(angle), -math.cos(angle)], np.float32)
        centre = palm.centre + HAND_DETECTION.palm_box_shift * palm.side * up
        extent = HAND_DETECTION.palm_box_scale * palm.side
        window = Window(centre, angle, extent / side, (side, side))
        # If the first pass is badly framed or uncertain, its landmarks frame a second pass.
        for _ in range(2):
            points, presence, right, _ = self.landmarks(image, window)
            points = points.reshape(-1, 3)[:, :2]
            landmarks, (centre, extent) = window.to_image(points), window.around(points)
            angle = direction(landmarks[WRIST], landmarks[MIDDLE_KNUCKLE]) + math.pi / 2
            step = HAND_DETECTION.hand_box_scale * extent / side
            previous, window = window, Window(centre, angle, step, (side, side))
            is_present = presence.item() >= HAND_DETECTION.min_presence
            hand = Hand(landmarks, right.item()) if is_present else None
            is_confident = hand and hand.palm_shown > HAND_DETECTION.confident_palm_side
            if is_confident and previous.is_like(window):
                break
        return hand


def tint_if_grey(image: Pixels) -> Pixels:
    """Give a grey photo the colour of skin, which the networks expect."""
    if np.ptp(image[::32, ::32], axis=2).max() <= HAND_DETECTION.grey_photo_levels:
        tinted = image * np.array(HAND_DETECTION.skin_tint, np.float32)
        return tinted.clip(0, 255).astype(np.uint8)
    return image


def _are_different_hands(first: Hand, other: Hand) -> bool:
    """Compare the palms' positions, because two detections can lead to the same hand."""
    palm_length = np.linalg.norm(first.landmarks[MIDDLE_KNUCKLE] - first.landmarks[WRIST])
    gap = np.linalg.norm((first.landmarks - other.landmarks)[PALM_POINTS].mean(0))
    return bool(gap > palm_length / 2)
