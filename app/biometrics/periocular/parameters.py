"""The parameters of each eye stage, in the order in which a photo passes through them."""

import math
from dataclasses import dataclass

from app.biometrics.parameters import QualityLimits


@dataclass(frozen=True)
class FaceDetectionParameters:
    close_up_zoom: float = 0.55  # the detector misses a face that fills the picture
    last_resort_logit: float = -1.5  # for large masks; the corner network must still find eyes
    mesh_box_scale: float = 1.5  # the mesh network expects the face to fill 1/1.5 of its input
    # In eye spacings. No face whose nose was nearer to the middle was turned by over 32°.
    max_frontal_nose_offset: float = 0.25
    # Choosing which way up the photo is. Inverted training photos reached a logit of 1.9 at most,
    # and an evidence of 3.7 before the bonus.
    upright_logit: float = 2.0
    upright_evidence: float = 5.0
    upright_bonus: float = 0.8
    mesh_logit_weight: float = 0.1  # the mesh's logits are ten times those of the other networks
    orientation_weight: float = 0.4  # of the orientation network's logit
    orientation_spacing_px: int = 22  # between the eyes, in that network's input


@dataclass(frozen=True)
class EyeRegionParameters:
    view_spacing_px: int = 52  # between the eyes, in the corner network's input
    view_offset_px: int = 8  # of that input's centre, above the eyes
    min_spacing_px: int = 24
    max_yaw_radians: float = math.radians(55)
    max_hidden: float = 0.9  # the probability of dark lenses, past which the answer has advice
    # The stored band, in eye spacings: both patches, and a quarter of a patch on every side.
    band_width: float = 2.72
    band_above: float = 1.15
    band_below: float = 0.57
    # The training photos are all sharper than 0.42. A blur of 3 px takes them to about 0.36.
    quality: QualityLimits = QualityLimits(0.5, 0.39, 3.0, blank_refusal="no_eyes")  # noqa: RUF009


@dataclass(frozen=True)
class EyePatchParameters:
    spacing_px: int = 56  # between the eye centres, at a patch's scale
    eye_row_px: int = 48  # so that a patch ends on the bridge of the nose, above a mask


@dataclass(frozen=True)
class RoiParameters:
    clahe_limit: float = 13.75  # MATLAB's 0.05, on OpenCV's scale
    clahe_tiles: tuple[int, int] = (4, 4)
    hog_cell_px: int = 4  # gives 8,100 values
    # Half the width and half the height, in distances between the canthi.
    canthus_reach: tuple[float, float] = (1.2, 0.8)
    tight_canthus_reach: tuple[float, float] = (0.9, 0.4)


@dataclass(frozen=True)
class FusionParameters:
    # More of either lowers the scores of strangers, and also those of the same person.
    crowd_sharpness: float = 20.0
    crowd_share: float = 0.5
    min_headroom: float = 0.45  # eye spacings above the eyes; with less, the brows are cut off
    browless_top_px: int = 34  # the patch's row that is a quarter of a spacing above the eye


@dataclass(frozen=True)
class ServingParameters:
    int8: bool = True  # on a CPU: three times as fast, and it moves a score by about 0.007


@dataclass(frozen=True)
class DistortionParameters:
    """Chosen on KDEF's studio photos, under 40 faults."""

    ordinary: float = 0.05  # sound photos have up to about this much
    # A fault raises strangers' scores twice as much at one camera as among the training photos.
    site_factor: float = 2.0
    max_distortion: float = 0.25  # a photo with more is refused; that is 1 in 100 web photos
    max_shared: float = 0.9  # limits the discount for stored samples that would now be refused


@dataclass(frozen=True)
class OnnxFaceParameters:
    """ArcFace's alignment, which most face embedders use. Places are shares of the side."""

    eye_spacing: float = 35.24 / 112
    eye_line: float = 51.6 / 112
    default_side_px: int = 112
    grey_level: int = 127  # covers everything but the band around the eyes


FACE_DETECTION = FaceDetectionParameters()
EYE_REGION = EyeRegionParameters()
EYE_PATCH = EyePatchParameters()
ROIS = RoiParameters()
FUSION = FusionParameters()
SERVING = ServingParameters()
DISTORTION = DistortionParameters()
ONNX_FACE = OnnxFaceParameters()
