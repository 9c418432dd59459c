"""`lintel evaluate --liveness`, on a folder of generated hands."""

import json

import cv2
import pytest

from scripts.command import run, succeed
from scripts.visitors import SIGNS, Hand
from tests.photos import encode, hand

NAMES = {"5": (0, 0, 0, 0), "s": SIGNS["fist"], "1": SIGNS["one_finger"], "2": SIGNS["two_fingers"]}


def test_attacks_and_live_presentations_are_reported_by_kind(tmp_path):
    for name in ("poses/1", "attack/1", "live"):
        (tmp_path / name).mkdir(parents=True)
    for sign, folds in NAMES.items():
        (tmp_path / f"poses/1/{sign}_day.jpg").write_bytes(encode(hand(1, folds=folds)))
    for shot in range(3):
        (tmp_path / f"attack/1/print_{shot}.jpg").write_bytes(encode(hand(1, shot)))
    for name, people in (("one hand", [1] * 6), ("cut", [1, 1, *[None] * 4])):
        video = cv2.VideoWriter(
            tmp_path / f"live/{name}.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 640)
        )
        visitor = Hand(1)
        for person in people:
            video.write(visitor("fist")[..., ::-1] * bool(person))
        video.release()

    output = succeed("evaluate", tmp_path, "--modality=palm", "--liveness", "--json")
    figures = {
        kind["kind"]: (kind["metric"], kind["errors"], kind["presentations"])
        for kind in json.loads(output)["kinds"]
    }
    assert figures == {
        "filmed attack": ("APCER", 0, 1),
        "picture, swung and bent": ("APCER", 0, 5),
        "pictures, swapped": ("APCER", 0, 1),
        "live video, followed": ("BPCER", 2, 4),
        "live sign, read": ("BPCER", 0, 4),
    }


@pytest.mark.parametrize(
    ("option", "message"), [("--json", "nothing to present"), ("--cropped", "takes only")]
)
def test_what_cannot_be_measured_is_refused(tmp_path, option, message):
    result = run("evaluate", tmp_path, "--modality=palm", "--liveness", option)
    assert result.returncode
    assert message in result.stderr
