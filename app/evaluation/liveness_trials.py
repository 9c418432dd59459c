"""The trials of the liveness check that a folder's photos and videos allow."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby, product
from pathlib import Path

import cv2
import numpy as np

from app.biometrics.image import Pixels, decode, is_photo
from app.biometrics.liveness.capture import Sensor
from app.biometrics.liveness.prompts import MOVEMENTS, RESTING, Prompt
from app.biometrics.mediapipe.network import Network
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality
from app.errors import LintelError
from app.evaluation import presentations
from app.evaluation.presentations import DIRECTIONS, FRAME_S, Angles, Camera

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm")
VIDEO_SIDE_PX = 640
SIGNS = {"5": Prompt.SHOW_PALM, "s": Prompt.FIST, "1": Prompt.ONE_FINGER, "2": Prompt.TWO_FINGERS}
HEAD_POSE = re.compile(r"(.*)tilt([+-]\d+)_pan([+-]\d+)")
MAX_YAW, MAX_PITCH = 45, 60
SUBJECT_PX = {Modality.PALM: 150, Modality.PERIOCULAR: 70}
SWINGS = [(45, 0.0), (35, 0.15), (45, 0.3), (35, 0.4), (45, -0.2)]  # degrees, and the bend
MAX_STILLS = 40
RECORDED_FRAMES = 8  # for each movement


@dataclass(frozen=True)
class Trial:
    kind: str
    is_attack: bool
    camera: Callable[[], Camera]


def read_photo(path: Path) -> Pixels:
    return decode(path.read_bytes())


def read_video(path: Path) -> list[Pixels]:
    """About ten frames a second, at the size that a door sends."""
    video, frames = cv2.VideoCapture(path), list[Pixels]()
    while (read := video.read())[0]:
        if video.get(cv2.CAP_PROP_POS_MSEC) / 1000 >= (len(frames) - 0.1) * FRAME_S:
            scale = min(1, VIDEO_SIDE_PX / max(read[1].shape))
            small = cv2.resize(read[1], None, None, scale, scale, cv2.INTER_AREA)
            frames.append(np.asarray(cv2.cvtColor(small, cv2.COLOR_BGR2RGB), np.uint8))
    if not frames:
        raise LintelError("unreadable_video", f"{path} is not a video that can be read.")
    return frames


def photos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*/*") if is_photo(path.relative_to(folder)))


def videos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES)


def sign_of(path: Path) -> Prompt | None:
    return SIGNS.get(path.stem.partition("_")[0].lower())


class Trials:
    def __init__(self, folder: Path, modality: Modality, sensor: Sensor, mesh: Network) -> None:
        self._folder, self._modality, self._mesh = folder, modality, mesh
        self._tracker, self._resting = sensor.trackers[modality], RESTING[modality]
        self._centred = cache(self._read_centred)

    def __iter__(self) -> Iterator[Trial]:
        yield from self._filmed_attacks()
        is_palm = self._modality is Modality.PALM
        series = self._hand_series() if is_palm else self._head_series()
        at_rest = [poses[self._resting] for _, poses in series]
        stills = at_rest or photos_in(self._folder / "probe")
        for path, swing in product(stills[:: 1 + len(stills) // MAX_STILLS], SWINGS):
            yield Trial("picture, swung and bent", True, partial(self._swung, path, *swing))
        for seed, (_, poses) in enumerate(series):
            camera = partial(presentations.wobbling, self._swapped(poses), seed)
            yield Trial("pictures, swapped", True, camera)
        for (person, poses), (other, theirs) in product(
            series, series[:: max(1, len(series) // 4)]
        ):
            if other != person:
                camera = partial(self._with_accomplice, poses[self._resting], theirs)
                yield Trial("picture, another's movements", True, camera)
        if not is_palm:
            yield from self._head_trials()

    def _filmed_attacks(self) -> Iterator[Trial]:
        def played(paths: list[Path]) -> Camera:
            frames = map(read_photo, paths) if is_photo(paths[0]) else read_video(paths[0])
            return presentations.playing(list(frames))

        folder = self._folder / "attack"
        by_take = groupby(photos_in(folder), lambda path: str(path).rpartition("_")[0])
        for take in (*(list(paths) for _, paths in by_take), *([one] for one in videos_in(folder))):
            yield Trial("filmed attack", True, partial(played, take))

    def _hand_series(self) -> list[tuple[str, dict[Prompt, Path]]]:
        """Each person's four signs from one sitting, such as `5_lamp_1`, `s_lamp_1` and so on."""
        series: dict[tuple[str, str], dict[Prompt, Path]] = defaultdict(dict)
        for path in photos_in(self._folder / "poses"):
            if sign := sign_of(path):
                series[path.parent.name, path.stem.partition("_")[2]][sign] = path
        return [(name[0], signs) for name, signs in series.items() if len(signs) == len(SIGNS)]

    def _head_poses(self) -> dict[tuple[str, str], dict[Angles, Path]]:
        """By person and sitting. A negative pan is to the person's left."""
        series: dict[tuple[str, str], dict[Angles, Path]] = defaultdict(dict)
        for path in photos_in(self._folder / "poses"):
            if named := HEAD_POSE.fullmatch(path.stem):
                yaw, pitch = -int(named[3]), int(named[2])
                if abs(yaw) <= MAX_YAW and abs(pitch) <= MAX_PITCH:
                    series[path.parent.name, named[1]][yaw, pitch] = path
        return {name: poses for name, poses in series.items() if (0, 0) in poses}

    def _head_series(self) -> list[tuple[str, dict[Prompt, Path]]]:
        """For each prompt, a picture that is turned by 30°."""
        angles = {prompt: (30 * x, 30 * y) for prompt, (x, y) in DIRECTIONS.items()}
        angles[self._resting] = 0, 0
        return [
            (person, {prompt: poses[pose] for prompt, pose in angles.items()})
            for (person, _), poses in self._head_poses().items()
            if poses.keys() >= set(angles.values())
        ]

    def _head_trials(self) -> Iterator[Trial]:
        def live(poses: dict[Angles, Path], read: Callable[[Path], Pixels]) -> Camera:
            return presentations.reacting(_stepping(poses, read))

        def recorded(poses: dict[Angles, Path], number: int) -> Camera:
            movements = MOVEMENTS[self._modality]
            script = [movements[(number + step) % len(movements)] for step in (0, 1 + number % 3)]
            prompts = [self._resting, *script, self._resting]
            return presentations.recording(_stepping(poses, read_photo), prompts, RECORDED_FRAMES)

        for number, poses in enumerate(self._head_poses().values()):
            yield Trial("live head", False, partial(live, poses, read_photo))
            yield Trial(
                "live head, masked", False, partial(live, poses, partial(self._masked, number))
            )
            yield Trial("recording", True, partial(recorded, poses, number))

    def _swung(self, path: Path, degrees: float, bend: float) -> Camera:
        return presentations.swinging(
            self._centred(path), SUBJECT_PX[self._modality], degrees, bend
        )

    def _swapped(self, poses: dict[Prompt, Path]) -> Camera:
        return lambda prompt: self._centred(poses[prompt])

    def _with_accomplice(self, picture: Path, theirs: dict[Prompt, Path]) -> Camera:
        """The picture while at rest, and somebody else for the movements."""
        mover = self._swapped(theirs)
        if self._modality is Modality.PERIOCULAR:
            poses = next(p for p in self._head_poses().values() if p[0, 0] == theirs[self._resting])
            mover = _stepping(poses, self._centred)

        def camera(prompt: Prompt) -> Pixels:
            frame = mover(prompt)
            return self._centred(picture) if prompt is self._resting else frame

        return camera

    def _read_centred(self, path: Path) -> Pixels:
        picture = read_photo(path)
        with suppress(UnusablePhoto):
            subject = self._tracker.find(picture)
            return presentations.centred(picture, subject, SUBJECT_PX[self._modality])
        return picture

    def _masked(self, colour: int, path: Path) -> Pixels:
        picture = read_photo(path)
        with suppress(UnusablePhoto):
            return presentations.masked(picture, self._tracker.find(picture), self._mesh, colour)
        return np.zeros_like(picture)  # never a bare face


def _stepping(poses: dict[Angles, Path], read: Callable[[Path], Pixels]) -> Camera:
    return presentations.stepping(
        {pose: cache(partial(read, path)) for pose, path in poses.items()}
    )
