"""Asking one hand or head for random movements, and checking each frame of the answer."""

import math
from dataclasses import dataclass, field
from random import Random
from typing import Self

from app.biometrics.image import Floats, Pixels
from app.biometrics.liveness.parameters import CHALLENGE
from app.biometrics.liveness.prompts import MOVEMENTS, RESTING, Failure, Prompt
from app.biometrics.liveness.tracker import Observation, Tracker
from app.biometrics.region import Modality
from app.biometrics.template import Template


class ChallengeFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


def rationed_odds(failures: int) -> int:
    """The odds to ask for after this many failed checks on a person.

    They grow with the square, so all tries together have under twice the chance of the first.
    """
    return CHALLENGE.min_odds * (1 + failures) ** 2


class Track[Seen: Observation]:
    """One subject, followed without a break. Times are in seconds."""

    def __init__(self, first: Seen, now: float) -> None:
        self.first = first
        self.last, self._last_at = first, now  # the latest frame that looked like the subject
        self._found, self._found_at = first, now  # the latest that had anything in its place
        self.has_moved = False
        self._absent_frames = self._skipped_frames = 0

    def follow(self, tracker: Tracker[Seen], image: Pixels | None, now: float) -> Seen | None:
        """The subject in this frame, or None if the frame is skipped. `image` may be unreadable."""
        if now - self._found_at > CHALLENGE.max_gap_s:
            raise ChallengeFailed(Failure.GAP)
        current = None if image is None else tracker.follow(image, self._found)
        if current:
            self._move_to(current, tracker.max_shift, now)
        else:
            self._absent_frames += 1
        if self._absent_frames > CHALLENGE.max_absent_frames:
            raise ChallengeFailed(Failure.GAP)
        earlier = self.last, self.first
        if current and any(self._is_like(tracker, seen, current) for seen in earlier):
            assert image is not None
            if tracker.sees_another(image, current):
                raise ChallengeFailed(Failure.SECOND_SUBJECT)
            self.last, self._last_at, self._skipped_frames = current, now, 0
            return current
        if current and tracker.is_turned_away(self.first, current):  # no break, but no proof either
            self._last_at = now
            return None
        self._skipped_frames += 1
        is_late = now - self._last_at > CHALLENGE.max_unlike_s
        if is_late or self._skipped_frames > CHALLENGE.max_unlike_frames:
            raise ChallengeFailed(Failure.JUMP)
        return None

    def _move_to(self, current: Seen, max_shift: float, now: float) -> None:
        shift = math.dist(current.centre, self._found.centre) / self._found.size
        if shift > max_shift * (1 + self._absent_frames / 2):
            raise ChallengeFailed(Failure.JUMP)
        self._found, self._found_at, self._absent_frames = current, now, 0

    def _is_like(self, tracker: Tracker[Seen], earlier: Seen, current: Seen) -> bool:
        growth = abs(math.log(current.size / earlier.size))
        return growth <= CHALLENGE.max_growth and tracker.is_same(
            earlier, current, has_moved=self.has_moved
        )


@dataclass
class Challenge[Seen: Observation]:
    """Each movement is drawn only when the one before it is done. The last prompt is to rest."""

    modality: Modality
    track: Track[Seen]
    reference: Template  # of the first frame
    prompt: Prompt
    needed_odds: float = CHALLENGE.min_odds
    odds: int = 1  # against a recording having the movements that were obeyed so far
    advice: str | None = None
    _asked_at: float = 0
    _choices: int = 1  # the odds that obeying the present prompt adds
    _obeyed: Prompt | None = None  # the last one; staying in its pose is no mistake
    _replaced: Prompt | None = None  # nor is being late for one that was replaced
    _extra_prompts: int = 0
    _pose: Prompt | None = None
    _pose_frames: int = 0
    _poses: list[Floats] = field(default_factory=list)  # since the prompt
    _was_seen_moving: bool = False

    @classmethod
    def start(
        cls, modality: Modality, first: Seen, reference: Template, now: float, random: Random
    ) -> Self:
        challenge = cls(modality, Track(first, now), reference, RESTING[modality])
        challenge._ask_next(now, random)
        return challenge

    def take_frame(
        self, tracker: Tracker[Seen], image: Pixels | None, now: float, random: Random
    ) -> bool:
        """Whether the movements are done, and this frame shows the subject at rest again."""
        current, resting = self.track.follow(tracker, image, now), RESTING[self.modality]
        waited_s = now - self._asked_at
        if self.prompt is resting and waited_s > CHALLENGE.resting_s:
            raise ChallengeFailed(Failure.NO_MOVEMENT)
        if self.prompt is not resting and waited_s > CHALLENGE.movement_s:
            self._replace_prompt(Failure.NO_MOVEMENT, now, random)
        if image is None or not current:
            return False
        pose = self._read_pose(tracker, image, current)
        if pose is resting:
            return self.prompt is resting
        if pose in (None, self._obeyed, self._replaced) or self._pose_frames < tracker.hold_frames:
            return False
        if pose is not self.prompt:
            raise ChallengeFailed(Failure.WRONG_MOVEMENT)
        if self.track.has_moved or tracker.moved_gradually(pose, self.track.first, self._poses):
            self.track.has_moved, self.odds = True, self.odds * self._choices
            self._ask_next(now, random)
        elif self._pose_frames >= CHALLENGE.abrupt_frames:
            self._replace_prompt(Failure.TOO_ABRUPT, now, random)
            self.advice = "move_slowly"
        return False

    def repeat_if_abrupt(self, now: float, random: Random) -> bool:
        """Ask for one more movement if none was seen under way. Returns whether it did."""
        if self._was_seen_moving:
            return False
        self._use_extra_prompt(Failure.TOO_ABRUPT)
        self.raise_odds(self.odds + 1, now, random)
        self.advice = "move_slowly"
        return True

    def raise_odds(self, needed_odds: float, now: float, random: Random) -> None:
        """Go on from rest, until a recording has at most one chance in `needed_odds`."""
        self.needed_odds = needed_odds
        self._ask_next(now, random)

    def _read_pose(self, tracker: Tracker[Seen], image: Pixels, current: Seen) -> Prompt | None:
        first, pose = self.track.first, tracker.pose_of(self.track.first, current)
        self._pose, self._pose_frames = pose, self._pose_frames + 1 if pose is self._pose else 1
        self._poses.append(current.pose)
        if not self._was_seen_moving:
            self._was_seen_moving = tracker.shows_movement(image, self.reference, first, current)
        return pose

    def _ask_next(self, now: float, random: Random) -> None:
        self._obeyed, self._replaced, self.advice = self.prompt, None, None
        if self.odds < self.needed_odds:
            self._draw(now, random)
        else:
            self.prompt, self._asked_at = RESTING[self.modality], now

    def _replace_prompt(self, failure: Failure, now: float, random: Random) -> None:
        """Not everybody can make every movement. The replacement has fewer choices."""
        self._use_extra_prompt(failure)
        self._replaced = self.prompt
        self._draw(now, random)

    def _draw(self, now: float, random: Random) -> None:
        excluded = self._obeyed, self._replaced
        choices = [prompt for prompt in MOVEMENTS[self.modality] if prompt not in excluded]
        self.prompt, self._choices, self._asked_at = random.choice(choices), len(choices), now
        self._poses = [self.track.last.pose]

    def _use_extra_prompt(self, failure: Failure) -> None:
        if self._extra_prompts == CHALLENGE.extra_prompts:
            raise ChallengeFailed(failure)
        self._extra_prompts += 1
