"""Ignoring somebody who stays in view after their verdict, so that one visit is one decision."""

from dataclasses import dataclass

from app.biometrics.image import Pixels
from app.biometrics.liveness.capture import Sensor
from app.biometrics.liveness.parameters import VISIT
from app.biometrics.liveness.tracker import false_match_rate
from app.biometrics.refusals import NOBODY, UnusablePhoto
from app.biometrics.region import Modality
from app.biometrics.template import Template


@dataclass
class Lingering:
    """The hand or the face of the last visit."""

    modality: Modality
    seen_at: float
    template: Template | None = None
    newcomer_frames: int = 0

    def take_frame(self, sensor: Sensor, image: Pixels, now: float) -> bool:
        """Whether the frame shows a hand or face."""
        try:
            template = sensor.find_and_capture(image, self.modality).template
        except UnusablePhoto as refusal:
            if refusal.code in NOBODY:
                return False
        else:
            self.template = self.template or template
            rate = false_match_rate(sensor.pipelines[self.modality], template, self.template)
            self.newcomer_frames = self.newcomer_frames + 1 if rate > VISIT.newcomer_rate else 0
        self.seen_at = now
        return True

    def is_over(self, now: float) -> bool:
        gone_s = VISIT.hand_gone_s if self.modality is Modality.PALM else VISIT.face_gone_s
        return now - self.seen_at > gone_s or self.newcomer_frames >= VISIT.newcomer_frames
