"""One person's turn at a door, frame by frame: wait, capture, ask for movements, capture again.

It knows no gallery, so a stranger is treated like a member until the captures are matched.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from random import Random
from typing import Any

from app.biometrics.image import Pixels
from app.biometrics.liveness.capture import Capture, Sensor, is_steady, sharpest
from app.biometrics.liveness.challenge import Challenge, ChallengeFailed
from app.biometrics.liveness.parameters import CAPTURE
from app.biometrics.liveness.prompts import RESTING, Failure, Prompt
from app.biometrics.liveness.visit import Lingering
from app.biometrics.quality import is_dark_scene
from app.biometrics.refusals import NOBODY, UnusablePhoto
from app.biometrics.region import Modality


class Status(Enum):
    OPEN = auto()
    COMPLETE = auto()
    FAILED = auto()
    TIMED_OUT = auto()  # before anybody was asked to move


@dataclass
class Attempt:
    """Times are in seconds, by any one clock."""

    wanted: list[Modality]  # not captured yet, the preferred first
    deadline: float
    needs_all: bool = False  # otherwise any one of `wanted` is enough
    needs_movements: bool = True
    lingering: list[Lingering] = field(default_factory=list)

    status: Status = Status.OPEN
    failure: Failure | None = None
    advice: str | None = None  # a code of `refusals.ADVICE`, about the last frame
    # One capture of each group must match the person: before, after, and the other modality.
    groups: list[list[Capture]] = field(default_factory=list)
    abandoned: list[Capture] = field(default_factory=list)  # a face that a palm replaced
    challenge: Challenge[Any] | None = None
    _is_moving: bool = False
    _recent: list[Capture] = field(default_factory=list)
    _unusable_frames: int = 0
    _sees_lingering: bool = False

    @property
    def prompt(self) -> Prompt:
        if self.challenge and self._is_moving:
            return self.challenge.prompt
        if self._recent:
            return RESTING[self._recent[0].modality]
        if self._sees_lingering:
            return Prompt.STEP_BACK
        return RESTING[self.wanted[0]] if len(self.wanted) == 1 else Prompt.SHOW_PALM_OR_FACE

    @property
    def is_present(self) -> bool:
        """Whether it has become somebody's turn."""
        return bool(self._recent or self.groups or self.abandoned)

    def take_frame(
        self, sensor: Sensor, frame: Pixels | UnusablePhoto, now: float, random: Random
    ) -> None:
        """`frame` is a refusal if it could not be decoded."""
        image = None if isinstance(frame, UnusablePhoto) else frame
        self.advice = frame.code if isinstance(frame, UnusablePhoto) else None
        if self.challenge and self._is_moving:
            if image is not None and self._turns_to_palm(sensor, image, now):
                return
            try:
                self._follow_movements(self.challenge, sensor, image, now, random)
            except ChallengeFailed as failed:
                self.status, self.failure = Status.FAILED, failed.failure
        elif now > self.deadline + (CAPTURE.overtime_s if self._recent else 0):
            self._time_out()
        elif image is not None:
            self._wait_for_subject(sensor, image, now, random)

    def raise_odds(self, needed_odds: float, now: float, random: Random) -> None:
        """Ask for more movements after a complete attempt, if a recording had better odds."""
        assert self.challenge
        if self.challenge.odds < needed_odds:
            self.challenge.raise_odds(needed_odds, now, random)
            self.status, self._is_moving = Status.OPEN, True
            self.groups.pop()

    def _wait_for_subject(self, sensor: Sensor, image: Pixels, now: float, random: Random) -> None:
        if not (capture := self._capture_any(sensor, image, now)):
            self._unusable_frames += 1
            if self._unusable_frames > CAPTURE.max_unusable_frames:
                self._recent = []
            return
        modality, self._unusable_frames = capture.modality, 0
        earlier = [other for other in self._recent if other.modality is modality]
        self._recent = [*earlier, capture][-CAPTURE.steady_frames :]
        if not is_steady(self._recent):
            return
        self.groups.append(sharpest(self._recent))
        self._recent, self.lingering, self._sees_lingering = [], [], False
        self.wanted.remove(modality)
        if self.needs_all and self.wanted:
            self.deadline = now + CAPTURE.second_modality_s
        elif self.needs_movements:
            self.challenge = Challenge.start(
                modality, capture.subject, capture.template, now, random
            )
            self._is_moving = True
        else:
            self.status = Status.COMPLETE

    def _capture_any(self, sensor: Sensor, image: Pixels, now: float) -> Capture | None:
        """The first wanted modality that is usable. Otherwise it sets the advice."""
        in_view = [subject.take_frame(sensor, image, now) for subject in self.lingering]
        self.lingering = [subject for subject in self.lingering if not subject.is_over(now)]
        ignored = [subject.modality for subject in self.lingering]
        # A lowered hand must not be asked for while it would still be ignored.
        hands = (subject for subject in self.lingering if subject.modality is Modality.PALM)
        self._sees_lingering = any(in_view) or any(hand.template for hand in hands)
        refusals = []
        for modality in self.wanted:
            if modality not in ignored:
                try:
                    return sensor.find_and_capture(image, modality)
                except UnusablePhoto as refusal:
                    refusals.append(refusal.code)
        # The advice about somebody who is there comes first.
        self.advice = min(refusals, key=lambda code: code in NOBODY, default=None)
        if self.advice in NOBODY and is_dark_scene(image):
            self.advice = "too_dark"
        return None

    def _follow_movements(
        self,
        challenge: Challenge[Any],
        sensor: Sensor,
        image: Pixels | None,
        now: float,
        random: Random,
    ) -> None:
        tracker = sensor.trackers[challenge.modality]
        is_resting = challenge.take_frame(tracker, image, now, random)
        self.advice = self.advice or challenge.advice
        if not is_resting or image is None:
            return
        try:
            self._recent.append(sensor.capture(image, challenge.modality, challenge.track.last))
        except UnusablePhoto as refusal:
            self.advice = refusal.code
        if len(self._recent) < CAPTURE.kept_frames:
            return
        after, self._recent = sharpest(self._recent), []
        if challenge.repeat_if_abrupt(now, random):
            self.advice = challenge.advice
        else:
            self.groups.append(after)
            self.status, self._is_moving = Status.COMPLETE, False

    def _turns_to_palm(self, sensor: Sensor, image: Pixels, now: float) -> bool:
        """Somebody who came face first may still choose their palm."""
        if Modality.PALM not in self.wanted or not sensor.hands.glimpses_hand(image):
            return False
        with suppress(UnusablePhoto):
            self._recent = [sensor.find_and_capture(image, Modality.PALM)]
            self.abandoned, self.groups = self.groups[0], []
            self.challenge, self._is_moving = None, False
            self.deadline = now + CAPTURE.second_modality_s
        return not self._is_moving

    def _time_out(self) -> None:
        self.status = Status.TIMED_OUT
        if self.abandoned:  # or a recording could escape every prompt that does not suit it
            self.status, self.failure = Status.FAILED, Failure.ABANDONED
            self.groups, self.abandoned = [self.abandoned], []
