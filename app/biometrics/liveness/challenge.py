"""Asking one hand or head for random movements, and checking each frame of the answer."""

import math
from dataclasses import dataclass, field
from random import Random

from app.biometrics.image import Floats, Pixels
from app.biometrics.liveness.parameters import CHALLENGE
from app.biometrics.liveness.prompts import MOVEMENTS, RESTING, Failure, Prompt
from app.biometrics.liveness.tracker import Observation, Tracker
from app.biometrics.region import Modality


class ChallengeFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


def rationed_odds(failures: int) -> int:
    """The odds to ask for after this many failed checks on a person.

    They grow with the square, so all tries together have under twice the chance of the first.
    """
    return CHALLENGE.min_odds * (1 + failures) ** 2


@dataclass
class Track[Seen: Observation]:
    """One subject, followed without a break. Times are in seconds."""

    first: Seen
    last: Seen
    seen_at: float
    absent_frames: int = 0
    lost_frames: int = 0  # absent, or unlike the subject

    def follow(self, tracker: Tracker[Seen], image: Pixels | None, now: float) -> Seen | None:
        """The subject in this frame, or None if the frame is skipped. `image` may be unreadable."""
        if now - self.seen_at > CHALLENGE.max_gap_s:
            raise ChallengeFailed(Failure.GAP)
        current = None if image is None else tracker.follow(image, self.last)
        if image is not None and tracker.sees_another(image, current or self.last):
            raise ChallengeFailed(Failure.SECOND_SUBJECT if current else Failure.JUMP)
        self.absent_frames = 0 if current else self.absent_frames + 1
        if current and self._continues(tracker, current):
            self.last, self.seen_at, self.lost_frames = current, now, 0
            return current
        self.lost_frames += 1
        if self.absent_frames > CHALLENGE.max_absent_frames:
            raise ChallengeFailed(Failure.GAP)
        if self.lost_frames > CHALLENGE.max_unlike_frames:
            raise ChallengeFailed(Failure.JUMP)
        return None

    def _continues(self, tracker: Tracker[Seen], current: Seen) -> bool:
        shift = math.dist(current.centre, self.last.centre) / self.last.size
        if shift > tracker.max_shift * (1 + self.lost_frames / 2):
            raise ChallengeFailed(Failure.JUMP)
        growth = abs(math.log(current.size / self.last.size))
        return growth <= CHALLENGE.max_growth and tracker.is_same(self.last, current)


@dataclass
class Challenge[Seen: Observation]:
    """Each movement is drawn only when the one before it is done. The last prompt is to rest."""

    modality: Modality
    track: Track[Seen]
    prompt: Prompt
    needed_odds: float = CHALLENGE.min_odds
    odds: int = 1  # the number of equally likely sequences of prompts so far
    asked_at: float = 0
    obeyed: Prompt | None = None  # the prompt before this one; staying in its pose is no mistake
    pose: Prompt | None = None
    pose_frames: int = 0
    advice: str | None = None
    extra_rounds: int = 0
    poses: list[Floats] = field(default_factory=list)
    was_seen_moving: bool = False

    @classmethod
    def start(
        cls, modality: Modality, first: Seen, now: float, random: Random
    ) -> "Challenge[Seen]":
        challenge = cls(modality, Track(first, first, now), RESTING[modality], poses=[first.pose])
        challenge._ask_next(now, random)
        return challenge

    def take_frame(
        self, tracker: Tracker[Seen], image: Pixels | None, now: float, random: Random
    ) -> bool:
        """Whether the movements are done, and this frame shows the subject at rest again."""
        current = self.track.follow(tracker, image, now)
        if now - self.asked_at > CHALLENGE.prompt_s:
            raise ChallengeFailed(Failure.NO_MOVEMENT)
        if not current:
            return False
        self.poses.append(current.pose)
        if not self.was_seen_moving:
            self.was_seen_moving = tracker.shows_movement(self.track.first, current)
        pose, resting = tracker.pose_of(self.track.first, current), RESTING[self.modality]
        self.pose, self.pose_frames = pose, self.pose_frames + 1 if pose is self.pose else 1
        if pose is resting:
            return self.prompt is resting
        if pose is None or self.pose_frames < tracker.hold_frames or pose is self.obeyed:
            return False
        if pose is not self.prompt:
            raise ChallengeFailed(Failure.WRONG_MOVEMENT)
        if tracker.moved_gradually(pose, self.poses):
            self._ask_next(now, random)
        else:
            self.advice = "move_slowly"
        return False

    def repeat_if_abrupt(self, now: float, random: Random) -> bool:
        """Ask for one more movement if none was seen under way. Returns whether it did."""
        if self.was_seen_moving:
            return False
        if self.extra_rounds == CHALLENGE.extra_rounds:
            raise ChallengeFailed(Failure.TOO_ABRUPT)
        self.extra_rounds += 1
        self.raise_odds(self.odds + 1, now, random)
        self.advice = "move_slowly"
        return True

    def raise_odds(self, needed_odds: float, now: float, random: Random) -> None:
        """Go on, from rest, until a recording has at most one chance in `needed_odds`."""
        self.needed_odds = needed_odds
        self._ask_next(now, random)

    def _ask_next(self, now: float, random: Random) -> None:
        self.obeyed, self.asked_at, self.advice = self.prompt, now, None
        if self.odds >= self.needed_odds:
            self.prompt = RESTING[self.modality]
            return
        choices = [prompt for prompt in MOVEMENTS[self.modality] if prompt is not self.obeyed]
        self.prompt, self.odds = random.choice(choices), self.odds * len(choices)
