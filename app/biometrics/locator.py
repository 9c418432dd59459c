"""Turning a photo into a checked region, before any method sees it."""

from app.biometrics import quality, weights
from app.biometrics.geometry import grey
from app.biometrics.image import Pixels
from app.biometrics.palm.hand import HandFinder
from app.biometrics.palm.locate import locate_palm
from app.biometrics.parameters import DECODING
from app.biometrics.periocular.corners import CornerFinder, CornerNetwork
from app.biometrics.periocular.face import FaceFinder
from app.biometrics.periocular.locate import locate_eyes
from app.biometrics.periocular.orientation import OrientationClassifier, OrientationNetwork
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality, Region
from app.settings import Settings


class Locator:
    """Runs on the CPU, from any number of threads."""

    def __init__(self, settings: Settings) -> None:
        self._hands = HandFinder(settings.model_dir)
        orientation: OrientationClassifier | None = None
        self._corners: CornerFinder | None = None
        if settings.research_weights:
            shipped = weights.read_shipped(["eye_corners", "eye_orientation"])
            corners = weights.load_network(CornerNetwork(), shipped, "eye_corners")
            upright = weights.load_network(OrientationNetwork(), shipped, "eye_orientation")
            self._corners, orientation = CornerFinder(corners), OrientationClassifier(upright)
        self._faces = FaceFinder(settings.model_dir, orientation)

    def __call__(self, image: Pixels, modality: Modality, *, cropped: bool) -> Region:
        if min(image.shape[:2]) < DECODING.min_side_px:
            raise UnusablePhoto("too_small")
        try:
            if modality is Modality.PALM:
                return locate_palm(self._hands, image, cropped=cropped)
            return locate_eyes(self._faces, self._corners, image, cropped=cropped)
        except UnusablePhoto as refusal:
            if refusal.code in ("no_hand", "no_face", "no_eyes"):  # the photo may be too dark
                stride = max(1, min(image.shape[:2]) // 64)
                quality.check_brightness(quality.measure(grey(image[::stride, ::stride])))
            raise
