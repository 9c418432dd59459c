"""Test photos: generated palms and hands, and the public-domain portraits that packages ship."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from app.evaluation.synthetic import hand, palm, retake
from scripts.portraits import face

__all__ = ["face", "hand", "palm", "retake"]


def encode(pixels, kind="JPEG", **options):
    file = BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, kind, **{"quality": 92, **options})
    return file.getvalue()


def masked(portrait, person):
    """With a mask from the bridge of the nose down."""
    x, y = EYES[person]
    outline = np.array([(0, 28), (90, 45), (70, 150), (0, 185), (-70, 150), (-90, 45)]) + (x, y)
    return cv2.fillPoly(portrait.copy(), [outline], (150, 190, 230))


def sunglasses():
    portrait, (x, y) = face(0), EYES[0]
    for side in (-1, 1):
        cv2.ellipse(portrait, (x + 44 * side, y + 3), (40, 30), 0, 0, 360, (15, 15, 20), -1)
    return portrait


def strip(person, shot=0):
    x, y = EYES[person]
    return face(person, shot)[y - 70 : y + 40, x - 105 : x + 105]


EYES = [(258, 204), (265, 190)]  # the point between them, in each portrait
