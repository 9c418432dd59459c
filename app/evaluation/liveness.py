"""Measuring the liveness check by kind of presentation, in the terms of ISO/IEC 30107-3."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

from scipy.stats import binomtest

from app.biometrics.image import Pixels
from app.biometrics.liveness.attempt import Attempt, Status
from app.biometrics.liveness.capture import Sensor
from app.biometrics.liveness.challenge import ChallengeFailed, Track
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality
from app.errors import LintelError
from app.evaluation import liveness_trials as trials
from app.evaluation.extraction import Extractor
from app.evaluation.presentations import FRAME_S, Camera

WAITING_S = 3.0  # a presentation that has shown nothing usable by then gets no response
PASSED, NO_RESPONSE = "passed", "no_response"


@dataclass(frozen=True)
class Outcome:
    kind: str
    is_attack: bool
    result: str  # PASSED, NO_RESPONSE, or why it failed
    seconds: float | None = None  # from the first usable frame to the verdict


@dataclass(frozen=True)
class KindResult:
    """An error is an attack that passes (APCER), or a live presentation that does not (BPCER)."""

    kind: str
    metric: str
    presentations: int
    errors: int
    rate: float  # a percentage
    rate_high: float  # the top of its exact 95% interval
    results: dict[str, int]
    median_s: float | None  # of those that passed


def measure_liveness(
    extractor: Extractor, folder: Path, rounds: int, seed: int
) -> list[KindResult]:
    """Each presentation that answers or ignores the prompts is tried `rounds` times."""
    pipelines = {modality: extractor.pipeline("default", modality) for modality in Modality}
    sensor, modality = Sensor(extractor.locator, pipelines), extractor.modality
    planned = list(trials.Trials(folder, modality, sensor, extractor.locator.faces.mesh)) * rounds

    def run(numbers: Sequence[int]) -> list[Outcome]:
        outcomes = []
        for number in numbers:
            trial, random = planned[number], Random(f"{seed} {number}")
            result, seconds = run_attempt(sensor, modality, trial.camera(), random)
            outcomes.append(Outcome(trial.kind, trial.is_attack, result, seconds))
        return outcomes

    outcomes = extractor.in_batches(run, range(len(planned)), "Presenting")
    outcomes += [
        Outcome("live video, followed", False, _follow(sensor, modality, frames[::order]))
        for frames in map(trials.read_video, trials.videos_in(folder / "live"))
        for order in (1, -1)
    ]
    if modality is Modality.PALM:
        signs = filter(trials.sign_of, trials.photos_in(folder / "poses"))
        outcomes += map(partial(_read_sign, sensor), signs)
    if not outcomes:
        detail = f"{folder} has nothing to present. It needs attack/, live/, poses/ or probe/."
        raise LintelError("empty_protocol", detail)
    by_kind = defaultdict(list)
    for outcome in outcomes:
        by_kind[outcome.kind].append(outcome)
    return list(map(_summarise, by_kind.values()))


def run_attempt(
    sensor: Sensor, modality: Modality, camera: Camera, random: Random
) -> tuple[str, float | None]:
    """The result, and the seconds from the first usable frame, at ten frames a second."""
    attempt, frames, first_usable = Attempt([modality], WAITING_S), 0, 0
    while attempt.status is Status.OPEN:
        frames += 1
        attempt.take_frame(sensor, camera(attempt.prompt), frames * FRAME_S, random)
        first_usable = first_usable or frames * attempt.is_present
    if attempt.status is Status.COMPLETE:
        return PASSED, (frames - first_usable) * FRAME_S
    return attempt.failure or NO_RESPONSE, None


def _follow(sensor: Sensor, modality: Modality, frames: list[Pixels]) -> str:
    """Whether the subject of the first frame is followed to the last, without a break."""
    tracker = sensor.trackers[modality]
    try:
        first = tracker.find(frames[0])
        track = Track(first, 0)
        for number, frame in enumerate(frames[1:], 1):
            track.follow(tracker, frame, number * FRAME_S)
    except UnusablePhoto:
        return NO_RESPONSE
    except ChallengeFailed as failed:
        return failed.failure
    return PASSED


def _read_sign(sensor: Sensor, path: Path) -> Outcome:
    try:
        is_right = sensor.hands.find(trials.read_photo(path)).sign is trials.sign_of(path)
        result = PASSED if is_right else "misread"
    except UnusablePhoto:
        result = NO_RESPONSE
    return Outcome("live sign, read", False, result)


def _summarise(outcomes: list[Outcome]) -> KindResult:
    first, count = outcomes[0], len(outcomes)
    results = Counter(str(outcome.result) for outcome in outcomes)
    errors = results[PASSED] if first.is_attack else count - results[PASSED]
    seconds = [outcome.seconds for outcome in outcomes if outcome.seconds]
    return KindResult(
        first.kind,
        "APCER" if first.is_attack else "BPCER",
        count,
        errors,
        100 * errors / count,
        100 * binomtest(errors, count).proportion_ci().high,
        dict(results.most_common()),
        round(median(seconds), 2) if seconds and not first.is_attack else None,
    )
