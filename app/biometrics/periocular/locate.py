"""From a photo of a face, or a ready-cut strip or eye, to a checked region."""

from dataclasses import replace

from app.biometrics import quality
from app.biometrics.geometry import grey, inside, whole_image_window
from app.biometrics.image import Pixels
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.corners import VIEW_SIZE, CornerFinder, EyeDetection, view_of
from app.biometrics.periocular.face import Face, FaceFinder
from app.biometrics.periocular.parameters import EYE_REGION
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Region


def locate_eyes(
    faces: FaceFinder, corners: CornerFinder | None, image: Pixels, *, cropped: bool
) -> Region:
    detection = _eyes_in_strip(corners, image) if cropped else _eyes_in_face(faces, corners, image)
    eyes = detection.eyes
    if eyes.spacing < EYE_REGION.min_spacing_px:
        raise UnusablePhoto("too_small")
    if not inside(image, eyes.centres[eyes.shown]):
        raise UnusablePhoto("out_of_frame")
    band = cut_band(image, eyes)
    measured = (quality.measure(grey(patch)) for patch in band.eye_patches)
    better_lit_eye = max(measured, key=lambda eye: eye.contrast)
    quality.check_limits(better_lit_eye, EYE_REGION.quality)
    # This is only a warning: clear glasses under a ceiling light can look like sunglasses, and the
    # person is often still recognised.
    if detection.hidden > EYE_REGION.max_hidden:
        return replace(band, warning="eyes_hidden")
    return band


def _eyes_in_strip(corners: CornerFinder | None, image: Pixels) -> EyeDetection:
    if not corners:
        raise UnusablePhoto("whole_face_needed")
    detection = corners(image, whole_image_window(image, VIEW_SIZE))
    if not (detection and (detection := corners(image, view_of(detection.eyes)))):
        raise UnusablePhoto("no_eyes")
    return detection


def _eyes_in_face(faces: FaceFinder, corners: CornerFinder | None, image: Pixels) -> EyeDetection:
    for candidates in faces(image):
        found = [
            (face, confirmed)
            for face in candidates
            if (confirmed := _confirm_eyes(corners, image, face))
        ]
        if len(found) > 1:
            raise UnusablePhoto("several_faces")
        for face, detection in found:
            if face.yaw > EYE_REGION.max_yaw_radians:
                raise UnusablePhoto("face_turned")
            return detection
    raise UnusablePhoto("no_face")


def _confirm_eyes(corners: CornerFinder | None, image: Pixels, face: Face) -> EyeDetection | None:
    """Check a face with the corner network, and return its eyes, or None if it is rejected.

    A mask distorts the face mesh, so the corner network's positions are preferred.
    """
    if not corners:
        return EyeDetection(face.eyes, hidden=0) if face.sure else None
    detection = corners(image, view := view_of(face.eyes))
    if detection and len(detection.eyes.shown) == 2:
        misplaced = face.mesh_logit is None and not view.is_like(view_of(detection.eyes))
        return None if misplaced else detection
    if face.sure and not detection:
        raise UnusablePhoto("eyes_hidden")
    return replace(detection, eyes=face.eyes) if detection and face.sure else None
