"""Turning a photo into a checked region, before any method sees it."""

from app.biometrics import quality, weights
from app.biometrics.image import Pixels
from app.biometrics.palm.hand import HandFinder
from app.biometrics.palm.locate import locate_palm
from app.biometrics.parameters import DECODING
from app.biometrics.periocular.corners import CornerFinder, CornerNetwork
from app.biometrics.periocular.face import FaceFinder
from app.biometrics.periocular.locate import locate_eyes
from app.biometrics.periocular.orientation import OrientationClassifier, OrientationNetwork
from app.biometrics.refusals import NOBODY, UnusablePhoto
from app.biometrics.region import Modality, Region
from app.settings import Settings


class Locator:
    """Runs on the CPU, from any number of threads."""

    def __init__(self, settings: Settings) -> None:
        self.hands = HandFinder(settings.model_dir)
        orientation: OrientationClassifier | None = None
        self.corners: CornerFinder | None = None
        if settings.research_weights:
            shipped = weights.read_shipped(["eye_corners", "eye_orientation"])
            corners = weights.load_network(CornerNetwork(), shipped, "eye_corners")
            upright = weights.load_network(OrientationNetwork(), shipped, "eye_orientation")
            self.corners, orientation = CornerFinder(corners), OrientationClassifier(upright)
        self.faces = FaceFinder(settings.model_dir, orientation)

    def __call__(self, image: Pixels, modality: Modality, *, cropped: bool) -> Region:
        if min(image.shape[:2]) < DECODING.min_side_px:
            raise UnusablePhoto("too_small")
        try:
            if modality is Modality.PALM:
                return locate_palm(self.hands, image, cropped=cropped)
            return locate_eyes(self.faces, self.corners, image, cropped=cropped)
        except UnusablePhoto as refusal:
            if refusal.code in NOBODY and quality.is_dark_scene(image):
                raise UnusablePhoto("too_dark") from refusal
            raise
