"""From a photo of a face, or a ready-cut strip or eye, to a checked region."""

import math
from dataclasses import replace

from app.biometrics import quality
from app.biometrics.geometry import grey, inside, whole
from app.biometrics.image import Pixels
from app.biometrics.periocular.corners import VIEW_SIZE, CornerFinder, Sighting, framing
from app.biometrics.periocular.eyes import cut_band, eye_patches
from app.biometrics.periocular.face import Face, FaceFinder
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Region

MIN_SPACING_PX = 24
MAX_YAW = math.radians(55)
MAX_HIDDEN = 0.9
# The training photos are all sharper than 0.42; a blur of 3 px takes them to about 0.36.
LIMITS = quality.Limits(min_contrast=0.5, min_sharpness=0.39, max_graininess=3.0, blank="no_eyes")


def locate_eyes(
    faces: FaceFinder, corners: CornerFinder | None, image: Pixels, *, cropped: bool
) -> Region:
    sighting = _in_strip(corners, image) if cropped else _in_face(faces, corners, image)
    eyes = sighting.eyes
    if eyes.spacing < MIN_SPACING_PX:
        raise UnusablePhoto("too_small")
    if not inside(image, eyes.centres[eyes.shown]):
        raise UnusablePhoto("out_of_frame")
    band = cut_band(image, eyes)
    measured = (quality.measure(grey(patch)) for patch in eye_patches(band))
    quality.judge(max(measured, key=lambda one: one.contrast), LIMITS)  # the better lit eye
    # Clear glasses under a ceiling light can look like sunglasses, and are often recognised.
    return replace(band, doubt="eyes_hidden") if sighting.hidden > MAX_HIDDEN else band


def _in_strip(corners: CornerFinder | None, image: Pixels) -> Sighting:
    if not corners:
        raise UnusablePhoto("whole_face_needed")
    sighting = corners(image, whole(image, VIEW_SIZE))
    if not (sighting and (sighting := corners(image, framing(sighting.eyes)))):
        raise UnusablePhoto("no_eyes")
    return sighting


def _in_face(faces: FaceFinder, corners: CornerFinder | None, image: Pixels) -> Sighting:
    for candidates in faces(image):
        found = [(face, seen) for face in candidates if (seen := _confirm(corners, image, face))]
        if len(found) > 1:
            raise UnusablePhoto("several_faces")
        for face, sighting in found:
            if face.yaw > MAX_YAW:
                raise UnusablePhoto("face_turned")
            return sighting
    raise UnusablePhoto("no_face")


def _confirm(corners: CornerFinder | None, image: Pixels, face: Face) -> Sighting | None:
    """A mask pulls the face mesh askew, so the corner network has the last word."""
    if not corners:
        return Sighting(face.eyes, hidden=0) if face.sure else None
    sighting = corners(image, view := framing(face.eyes))
    if sighting and len(sighting.eyes.shown) == 2:
        misplaced = face.mesh_logit is None and not view.is_like(framing(sighting.eyes))
        return None if misplaced else sighting
    if face.sure and not sighting:
        raise UnusablePhoto("eyes_hidden")
    return replace(sighting, eyes=face.eyes) if sighting and face.sure else None
