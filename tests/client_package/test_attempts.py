"""The client's attempts and pairing, and the example door, against a real server."""

import os
import socket
import subprocess
import sys
import time
from itertools import count, repeat

import cv2
import httpx
import pytest

from examples import door
from lintel_client import Lintel, NotAllowed, NotFound, Unavailable
from scripts.command import server
from tests.client import connected
from tests.photos import encode, hand
from tests.visitors import SIGNS, Hand, nobody, still

PEOPLE = count(1)
TRIES = 3  # these run in real time, and a busy machine can cause a gap between frames


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with server(tmp_path_factory.mktemp("site")) as started:
        yield started


def new_member(running, **changes):
    """Returns their number. It is also their hand, their name and their badge."""
    number, admin = next(PEOPLE), connected(running)
    person = admin.enrol(str(number), [str(number)], palm=[hand(number)])
    admin.ok("PATCH", f"people/{person}", name=str(number), **changes)
    return number


def new_reader(running, mode="identify", **settings):
    with running.connect() as admin:
        door_id = admin.create_door("Gate", mode, everyone=True, **settings)["id"]
        code = admin.create_pairing_code(door_id)["code"]
    return Lintel(running.url, Lintel.pair(running.url, code)["key"])


def decisions(running, lintel):
    events = reversed(connected(running).events(door_id=lintel.own_door()["id"]))
    return [(e["outcome"], e["person_name"]) for e in events if e["type"].startswith("access.")]


def test_a_pairing_code_gives_a_doors_key_once(running):
    with running.connect() as admin:
        code = admin.create_pairing_code(admin.create_door("Gate", "identify")["id"])["code"]
    command = [sys.executable, door.__file__, "--pair", code]
    key = subprocess.check_output(command, env=os.environ | {"LINTEL_URL": running.url}, text=True)
    with Lintel(running.url, key) as lintel:
        assert lintel.own_door()["name"] == "Gate"
    with pytest.raises(NotAllowed) as caught:
        Lintel.pair(running.url, code)
    assert caught.value.code == "invalid_pairing_code"


def test_run_attempt_reports_each_prompt_and_returns_the_verdict(running):
    prompts = []
    with new_reader(running) as lintel:
        for _ in range(TRIES):
            visitor = Hand(member := new_member(running))
            frames = (encode(visitor(prompts[-1])) for _ in range(150))
            verdict = lintel.run_attempt(frames, lambda shown: prompts.append(shown["prompt"]))
            if verdict["access"] == "granted":
                break
        assert lintel.run_attempt([encode(nobody())], lambda guidance: None) is None
    assert (verdict["access"], verdict["liveness"]) == ("granted", "passed")
    assert verdict["person"]["name"] == str(member)
    assert prompts[0] == "show_palm_or_face"
    assert set(prompts) & set(SIGNS)


def test_a_frame_whose_verdict_is_lost_is_not_sent_again(running, monkeypatch):
    member, real, paths = new_member(running), httpx.Client.request, []

    def losing_the_verdict(self, method, path, **request):
        response = real(self, method, path, **request)
        paths.append(path)
        if response.json().get("state") == "done":
            raise httpx.ReadTimeout("lost")
        return response

    with new_reader(running, liveness="off") as lintel:
        monkeypatch.setattr(httpx.Client, "request", losing_the_verdict)
        shots = iter(range(1, 20))
        with pytest.raises(Unavailable):
            lintel.run_attempt((encode(hand(member, shot)) for shot in shots), lambda _: None)
        assert sum(path.endswith("/frames") for path in paths) == next(shots) - 1
        with pytest.raises(NotFound):
            lintel.send_frame(paths[-1].split("/")[-2], encode(hand(member, 30)))
        assert decisions(running, lintel) == [("allowed", str(member))]


class Scene:
    """Runs the example's reader on the frames of a script, which can watch the reader's screen."""

    def __init__(self, lintel):
        self.shown, self.unlocks = [""], []
        self.reader = door.Reader(
            lintel, iter(()), lambda: self.unlocks.append("open"), self.shown.append
        )

    def until(self, code, visitor):
        """Frames of the visitor, until the reader shows this code."""
        start, deadline = len(self.shown), time.monotonic() + 30
        while code not in self.shown[start:]:
            assert time.monotonic() < deadline, self.shown
            yield encode(visitor(self.shown[-1]))

    def for_seconds(self, seconds, visitor):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            yield encode(visitor(self.shown[-1]))

    def play(self, script):
        def frames():
            yield from script
            raise door.CameraStopped

        self.reader.frames = frames()
        with pytest.raises(door.CameraStopped):
            self.reader.run()


def test_the_example_opens_once_for_a_member_who_follows_its_prompts_and_lingers(running):
    def script():
        for _ in range(TRIES):
            yield from scene.until("step_back", visitor := Hand(new_member(running)))
            if scene.unlocks:
                break
            yield from scene.for_seconds(1.5, nobody)
        yield from scene.for_seconds(4, visitor)

    with new_reader(running) as lintel:
        (scene := Scene(lintel)).play(script())
        outcomes = [outcome for outcome, _ in decisions(running, lintel)]
    assert scene.unlocks == ["open"]
    assert outcomes.index("allowed") == len(outcomes) - 1


def test_the_example_keeps_a_badge_that_is_read_during_a_turn_for_the_next_person(running):
    absent, first = new_member(running), new_member(running)
    second = new_member(running, liveness_excused=True)

    def script():
        scene.reader.badges.append(str(absent))
        yield from scene.until("show_palm", nobody)
        scene.reader.badges.append(str(first))
        yield from scene.for_seconds(0.5, nobody)
        yield from (encode(hand(first, shot)) for shot in range(1, 4))
        scene.reader.badges.extend([str(first), str(second)])
        yield from scene.until("step_back", still(hand(first, 1)))
        yield from scene.for_seconds(1.5, nobody)
        yield from scene.until("show_badge", Hand(second))

    with new_reader(running, "badge_and_biometric") as lintel:
        (scene := Scene(lintel)).play(script())
        expected = [("liveness_failed", str(first)), ("allowed", str(second))]
        assert (scene.unlocks, decisions(running, lintel)) == (["open"], expected)


def test_the_example_stays_shut_without_a_server_a_doors_key_or_a_quick_answer(
    running, monkeypatch
):
    member = new_member(running)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        away = Lintel(f"http://127.0.0.1:{unused.getsockname()[1]}", "key", retries=0)
        for lintel in (away, running.connect()):
            with lintel:
                (scene := Scene(lintel)).play(repeat(encode(hand(member, 1)), 5))
            assert (scene.unlocks, scene.shown[-1]) == ([], "out_of_service")
    monkeypatch.setattr(door, "ANSWER_S", 0)
    with new_reader(running, liveness="off") as lintel:
        (scene := Scene(lintel)).play(scene.until("allowed", Hand(member)))
    assert scene.unlocks == []


def test_the_example_reads_a_video_file(running, tmp_path):
    member, file = new_member(running), str(tmp_path / "door.avi")
    writer = cv2.VideoWriter(file, cv2.VideoWriter_fourcc(*"MJPG"), 10, (640, 640))
    for frame in [nobody(), *(hand(member, shot) for shot in range(1, 16)), nobody()]:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    with new_reader(running, liveness="off") as lintel:
        (scene := Scene(lintel)).play(door.camera_frames(file))
    assert scene.unlocks == ["open"]
