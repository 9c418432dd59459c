"""The public-domain portraits that scikit-image and matplotlib ship, as frames of a camera."""

import cv2
import numpy as np
from matplotlib import cbook
from PIL import Image
from skimage import data

from app.biometrics.image import Pixels
from app.evaluation.synthetic import retake


def face(person: int, shot: int = 0) -> Pixels:
    """Person 0 is Eileen Collins (NASA), and person 1 is Grace Hopper (US Navy)."""
    if person == 0:
        pixels = cv2.resize(data.astronaut()[:256, 96:352], (512, 512))
    else:
        pixels = np.asarray(Image.open(cbook.get_sample_data("grace_hopper.jpg", False)))[:512]
    return retake(np.asarray(pixels, np.uint8), [person, shot])
