import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.biometrics.locator import Locator
from app.cli.main import cli
from app.errors import LintelError
from tests.photos import encode, face, palm

NAMES = ["=1+1", "<b>O'Neil [red] $x^$", "c", "d"]
PALMS = ["--modality", "palm", "--cropped"]
EYES = ["--modality", "periocular"]


def folder_of(root, names, make):
    for number, name in enumerate(names):
        (root / name).mkdir()
        for shot in range(4):
            (root / name / f"{number}-{shot}.jpg").write_bytes(encode(make(number, shot)))
    return root


@pytest.fixture(scope="module")
def palms(tmp_path_factory):
    return folder_of(tmp_path_factory.mktemp("palms"), NAMES, palm)


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return folder_of(tmp_path_factory.mktemp("faces"), ["a", "b"], face)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("app.settings.CACHE_DIR", tmp_path / "cache")


def evaluate(*arguments):
    result = CliRunner().invoke(cli, ["evaluate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def figures(*arguments):
    return json.loads(evaluate(*arguments, "--json"))


def test_json_has_the_contracts_figures_and_a_doors_decisions(palms):
    body = figures(palms, *PALMS)
    assert (body["rank1"], body["eer"], body["fnir_at_fpir_1pct"]) == (100, 0, 0)
    assert (body["matched"], body["wrong_person"], body["strangers_accepted"]) == (100, 0, 0)
    assert (body["people"], body["probes"], body["intervals"]["rank1"]) == (4, 8, [100, 100])


def test_an_unusable_probe_is_a_miss(tmp_path):
    photos = {"gallery/a": palm(0), "gallery/b": palm(1), "probe/a": palm(0, 1), "probe/b": None}
    for name, photo in photos.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.jpg").write_bytes(b"" if photo is None else encode(photo))
    body = figures(tmp_path, *PALMS, "--report", tmp_path / "report.html")
    assert (body["rank1"], body["matched"], body["failed_to_acquire"]) == (50, 50, 50)
    assert body["refusals"] == {"probe:unreadable_image": 1}


def test_methods_are_compared_in_a_table_a_report_and_a_score_file(palms, tmp_path):
    report, scores = tmp_path / "out" / "report.html", tmp_path / "scores.csv"
    methods = ["--method", "default", "--method", "ihol", "--exhaustive"]
    table = evaluate(palms, *PALMS, *methods, "--report", report, "--scores", scores)
    assert re.search(r"default\s+ihol", table)

    page = report.read_text()
    assert "&lt;b&gt;O&#39;Neil" in page
    assert "<b>" not in page
    assert {source[:5] for source in re.findall(r'src="([^"]*)"', page)} == {"data:"}

    rows = list(csv.DictReader(scores.read_text("utf-8-sig").splitlines()))
    assert len(rows) == 2 * 8 * 4
    assert {row["gallery_person"] for row in rows} == {"'=1+1", *NAMES[1:]}
    assert all((row["mate"] == "1") == (float(row["score"]) > 0.45) for row in rows[:32])


def test_a_second_run_comes_from_the_cache(palms, monkeypatch):
    first = figures(palms, *PALMS)
    monkeypatch.setattr(Locator, "__call__", None)
    assert figures(palms, *PALMS) == first
    with pytest.raises(TypeError):
        figures(palms, *PALMS, "--no-cache")


def test_every_palm_study_runs(palms):
    body = figures(palms, *PALMS, "--experiment", "all")
    runs = {run["label"]: run for run in body["runs"]}
    assert {"dimensions 100", "wavelength 9", "orientations 4", "turned 5°", "shifted 5 px"} < set(
        runs
    )
    assert (runs["1 enrolled"]["gallery"], runs["2 enrolled"]["gallery"]) == (4, 8)
    assert runs["euclidean"]["matcher"] == "euclidean"
    assert any(note.startswith("Simulated") for note in body["notes"])


def test_every_eye_study_runs_on_real_labels_where_there_are_some(faces, tmp_path):
    labels = tmp_path / "labels.csv"
    rows = [f"{person}-{shot}.jpg,{person},0" for person in (0, 1) for shot in range(4)]
    labels.write_text("\n".join(["photo,Eyeglasses,Male", *rows]))
    studies = [
        f"--experiment={name}" for name in ("glasses", "eyeball", "pose", "features", "gender")
    ]
    body = figures(faces, *EYES, *studies, "--labels", labels)
    runs = {run["label"]: run for run in body["runs"]}
    assert runs["with glasses"]["probes"] == runs["without glasses"]["probes"] == 2
    assert runs["features cnn"]["rank1"] == 100
    assert runs["eyeballs hidden"]["eer"] == 0
    assert any(label.startswith("turned") for label in runs)
    assert set(body["gender_accuracy"]) == {"everybody", "women"}


def test_glasses_without_labels_are_said_to_be_simulated(faces):
    assert "Simulated" in evaluate(faces, *EYES, "--experiment=glasses", "--method=default")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--modality", "palm"], "add --cropped"),
        ([*PALMS, "--method", "magic"], "ihol"),
        ([*PALMS, "--experiment", "glasses"], "rotation"),
        ([*EYES, "--experiment", "gender"], "--labels"),
    ],
)
def test_a_wrong_option_says_what_is_right(palms, options, cause):
    with pytest.raises(LintelError, match=cause):
        evaluate(palms, *options)


@pytest.mark.parametrize("method", ["default", "ihol"])
def test_all_pairs_notices_a_photo_that_is_filed_under_the_wrong_person(palms, tmp_path, method):
    copied = shutil.copytree(palms, tmp_path / "palms")
    (copied / "c" / "wrong.jpg").write_bytes(encode(palm(9)))
    clean, spoilt = (
        figures(folder, *PALMS, "--all-pairs", f"--method={method}") for folder in (palms, copied)
    )
    assert clean["eer"] < spoilt["eer"]
    if method == "default":
        assert clean["eer"] == 0
        assert 85.7 <= spoilt["tar_at_far_1e-2"] < 100  # 24 of its 28 pairs are real


def test_palms_are_fused_with_eyes_and_the_pairing_is_called_made_up(palms, faces):
    body = figures(palms, *PALMS, "--with-eyes", faces)
    assert body["missed_with_both_at_1e-07"] == body["two_people_matched"] == 0
    assert "at random" in body["notes"][0]


@pytest.mark.skipif(
    "LINTEL_TEST_SETS" not in os.environ, reason="needs research photos in LINTEL_TEST_SETS"
)
@pytest.mark.parametrize(
    ("protocol", "options", "rank1", "matched"),
    [
        ("coep-freehand", PALMS[:2], 99, 98),
        ("faces94", EYES, 99, 90),
        ("london-eyes", [*EYES, "--cropped"], 98, 80),
    ],
)
def test_real_people_are_recognised_and_strangers_are_not(protocol, options, rank1, matched):
    body = figures(Path(os.environ["LINTEL_TEST_SETS"], protocol), *options)
    assert body["rank1"] >= rank1
    assert body["matched"] >= matched
    assert body["strangers_accepted"] <= 0.3
