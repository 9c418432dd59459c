"""Kumari and Seeja's regions of interest: one per eye, 64x64, equalised by CLAHE."""

from typing import Literal, cast

import cv2
import numpy as np
import torch
from torch import Tensor

from app.biometrics.geometry import Window, grey
from app.biometrics.histograms import hog
from app.biometrics.image import Floats, Pixels
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.parameters import EYE_PATCH, ROIS
from app.biometrics.region import Region

Roi = Literal["canthus", "canthus-tight", "iris"]

ROI_PX = 64


def eye_rois(band: Region, roi: Roi) -> Pixels:
    """Return (eyes shown, 64, 64, 3), a right eye mirrored."""
    eyes, rois = Eyes(band.landmarks, band.unit), []
    for side in eyes.shown:
        centre, canthi = eyes.centres[side], eyes.corners[2 * side : 2 * side + 2]
        width = float(np.linalg.norm(canthi[1] - canthi[0]))
        if roi == "iris":
            centre = _iris_centre(band.pixels, centre, width)
            size = np.full(2, ROI_PX * band.unit / EYE_PATCH.spacing_px)
        else:
            reach = ROIS.canthus_reach if roi == "canthus" else ROIS.tight_canthus_reach
            size = 2 * width * np.array(reach)
        cut = Window(centre, 0.0, 1.0, (max(2, round(size[0])), max(2, round(size[1]))))
        square = cv2.resize(cut.cut(band.pixels), (ROI_PX, ROI_PX), interpolation=cv2.INTER_AREA)
        rois.append(equalised(cast(Pixels, cv2.flip(square, 1) if side else square)))
    return np.stack(rois)


def equalised(image: Pixels) -> Pixels:
    """CLAHE on the luminance alone, which keeps the colours."""
    channels = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    channels[..., 0] = cv2.createCLAHE(ROIS.clahe_limit, ROIS.clahe_tiles).apply(channels[..., 0])
    return cast(Pixels, cv2.cvtColor(channels, cv2.COLOR_YCrCb2RGB))


def roi_hog(rois: Tensor) -> Tensor:
    """(n, 3, 64, 64) -> (n, 8100)."""
    luma = rois.new_tensor([0.299, 0.587, 0.114]).view(3, 1, 1)
    return hog((rois * luma).sum(1, keepdim=True), ROIS.hog_cell_px)


def per_photo(rows: Tensor, eyes_shown: list[int]) -> Tensor:
    """Average each photo's one or two rows."""
    return torch.stack([eyes.mean(0) for eyes in rows.split(eyes_shown)])


def _iris_centre(image: Pixels, eye: Floats, width: float) -> Floats:
    """The darkest iris-sized spot in the eye's opening."""
    window = Window(eye, 0.0, width / 32, (32, 24))
    opening = cv2.GaussianBlur(grey(window.cut(image)), (0, 0), 3)[7:17, 6:26]
    darkest = np.array(cv2.minMaxLoc(opening)[2], np.float32)
    return window.to_image(darkest + np.array([6.5, 7.5], np.float32))
