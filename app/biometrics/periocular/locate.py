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
    sighting = _in_strip(corners, image) if cropped else _in_face(faces, corners, image)
    eyes = sighting.eyes
    if eyes.spacing < EYE_REGION.min_spacing_px:
        raise UnusablePhoto("too_small")
    if not inside(image, eyes.centres[eyes.shown]):
        raise UnusablePhoto("out_of_frame")
    band = cut_band(image, eyes)
    measured = (quality.measure(grey(patch)) for patch in band.eye_patches)
    quality.check_limits(
        max(measured, key=lambda one: one.contrast), EYE_REGION.quality
    )  # the better lit eye
    # Clear glasses under a ceiling light can look like sunglasses, and are often recognised.
    return replace(band, warning="eyes_hidden") if sighting.hidden > EYE_REGION.max_hidden else band


def _in_strip(corners: CornerFinder | None, image: Pixels) -> EyeDetection:
    if not corners:
        raise UnusablePhoto("whole_face_needed")
    sighting = corners(image, whole_image_window(image, VIEW_SIZE))
    if not (sighting and (sighting := corners(image, view_of(sighting.eyes)))):
        raise UnusablePhoto("no_eyes")
    return sighting


def _in_face(faces: FaceFinder, corners: CornerFinder | None, image: Pixels) -> EyeDetection:
    for candidates in faces(image):
        found = [(face, seen) for face in candidates if (seen := _confirm(corners, image, face))]
        if len(found) > 1:
            raise UnusablePhoto("several_faces")
        for face, sighting in found:
            if face.yaw > EYE_REGION.max_yaw_radians:
                raise UnusablePhoto("face_turned")
            return sighting
    raise UnusablePhoto("no_face")


def _confirm(corners: CornerFinder | None, image: Pixels, face: Face) -> EyeDetection | None:
    """A mask pulls the face mesh askew, so the corner network has the last word."""
    if not corners:
        return EyeDetection(face.eyes, hidden=0) if face.sure else None
    sighting = corners(image, view := view_of(face.eyes))
    if sighting and len(sighting.eyes.shown) == 2:
        misplaced = face.mesh_logit is None and not view.is_like(view_of(sighting.eyes))
        return None if misplaced else sighting
    if face.sure and not sighting:
        raise UnusablePhoto("eyes_hidden")
    return replace(sighting, eyes=face.eyes) if sighting and face.sure else None
