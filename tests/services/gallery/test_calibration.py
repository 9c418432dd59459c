"""Also the way for a site that may not use weights that were trained on research photos."""

import warnings

import numpy as np
import pytest
import torch
from torch import nn

from app.biometrics import weights
from app.biometrics.method import Runtime
from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import shipped_recipe
from app.biometrics.region import Modality
from app.errors import SetupError
from app.evaluation import plots
from app.services.callers import SYSTEM
from app.services.gallery import calibration as site_calibration
from app.services.gallery import reembedding
from app.services.operations import backups
from app.settings import Settings
from tests.client import problem
from tests.photos import encode, face, hand, palm, retake, strip
from tests.scores import alone


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    torch.manual_seed(0)
    edges = nn.Conv2d(3, 4, 3, 1, 1, bias=False, padding_mode="replicate")
    edges.weight.data -= edges.weight.data.mean((2, 3), keepdim=True)
    network = nn.Sequential(
        edges, nn.AvgPool2d(2), nn.Flatten(), nn.Linear(4 * 56 * 56, 256, False)
    )
    file = tmp_path_factory.mktemp("embedder") / "small.onnx"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (torch.zeros(1, 3, 112, 112),), file, dynamo=False)
    return file


def test_a_site_calibration_only_tightens_unless_asked_and_outlives_a_new_version(
    start, monkeypatch, tmp_path
):
    def rates():
        return alone(client.pipeline(Modality.PALM).calibration, np.linspace(0, 0.6, 30))

    def calibrate(loosen):
        study = site_calibration.preview_calibration(client.site, Modality.PALM, loosen=loosen)
        site_calibration.apply_calibration(client.site, SYSTEM, study.fit)
        return study

    with start() as client:
        for number in range(46):
            client.enrol(f"e{number}", palm=[palm(number), palm(number, 1)], cropped=True)
        assert site_calibration.preview_calibration(client.site, Modality.PALM, loosen=True) is None
        monkeypatch.setattr(site_calibration, "MIN_PEOPLE", 46)
        backups.back_up(client.site, tmp_path / "backup")
        shipped, study = rates(), calibrate(loosen=False)
        assert (rates() >= 0.99 * shipped).all()
        assert (study.owners["after"] < 1e-3).mean() > 0.95
        assert b"Owners refused" in plots.calibration(study.strangers, study.owners)
        calibrate(loosen=True)
        assert (rates() < shipped / 10).any()
        logged = [event["data"]["loosened"] for event in client.events(type="calibration.changed")]
        assert (logged, len(client.sql("TABLE calibrations"))) == ([True, False], 2)

        client.site.settings.palm_method = "default:shortlist=training-free"
        reembedding.reembed_now(client.site, Modality.PALM, lambda _: None)
        assert client.ok("GET", "site")["pipelines"][0]["calibration_id"]
        assert (rates() >= 0.99 * shipped).all()
        backups.restore(client.site, tmp_path / "backup", None, replace=True)
        reembedding.reembed_now(client.site, Modality.PALM, lambda _: None)
        assert client.ok("GET", "site")["pipelines"][0]["calibration_id"]
        site_calibration.reset_calibration(client.site, SYSTEM, Modality.PALM)
        np.testing.assert_array_equal(rates(), shipped)


def test_a_site_can_work_without_any_of_our_weights(start, embedder, monkeypatch, tmp_path):
    monkeypatch.setattr(weights, "FOLDER", tmp_path / "none")
    monkeypatch.setattr(site_calibration, "MIN_PEOPLE", 46)
    with pytest.raises(SetupError, match="LINTEL_PERIOCULAR_MODEL"), start(research_weights=False):
        pass
    with start(research_weights=False, periocular_model=str(embedder.parent)) as client:
        client.enrol("e0", palm=[hand(0)], periocular=[face(0)])
        assert client.who(palm=[hand(0, 1)]) == "e0"
        assert client.who(periocular=[face(0, 1)]) == "no_match"  # not calibrated yet
        refused = client.send("/v1/identify", periocular=[strip(0)], cropped=True)
        assert problem(refused) == (422, "whole_face_needed")
        for number in range(1, 46):  # one portrait, each time with other markings
            marked = face(1, number) * (
                0.4 + 0.6 * retake(palm(number), [0]).repeat(4, 0).repeat(4, 1) / 170
            )
            client.enrol(f"e{number}", periocular=[marked.clip(0, 255).astype(np.uint8)])
        study = site_calibration.preview_calibration(client.site, Modality.PERIOCULAR, loosen=False)
        site_calibration.apply_calibration(client.site, SYSTEM, study.fit)
        assert client.who(periocular=[face(0)]) == "e0"
        assert client.who(periocular=[face(1)]) != "e0"


def test_another_embedder_sees_only_the_eyes_and_is_versioned_by_its_content(
    embedder, locate, tmp_path
):
    def recipe(file):
        return shipped_recipe(Modality.PERIOCULAR, "default", Settings(periocular_model=str(file)))

    pipeline = Pipeline(recipe(embedder), Runtime(torch.device("cpu"), tmp_path), None)
    region = locate(encode(face(0)), Modality.PERIOCULAR, cropped=False)
    (before,) = pipeline.extract([region])
    region.pixels[round(region.landmarks[:, 1].mean() + 0.34 * region.unit) :] = 0
    np.testing.assert_array_equal(pipeline.extract([region])[0].vector, before.vector)

    (copy := tmp_path / "copy.onnx").write_bytes(embedder.read_bytes())
    assert recipe(copy).version == recipe(embedder).version
    copy.write_bytes(b"not a network")
    assert recipe(copy).version != recipe(embedder).version
    with pytest.raises(SetupError, match="does not embed"):
        Pipeline(recipe(copy), Runtime(torch.device("cpu"), tmp_path), None)
    with pytest.raises(SetupError, match="no ONNX file"):
        recipe(tmp_path / "missing.onnx")


def test_an_embedder_may_move_without_a_new_version(start, embedder, tmp_path):
    first, second, versions = tmp_path / "first.onnx", tmp_path / "second.onnx", []
    first.write_bytes(embedder.read_bytes())
    for file in (first, second):
        with start(periocular_model=str(file)) as client:
            versions.append(client.http.get("/readyz").json()["pipelines"])
        file.replace(second)
    assert versions[0] == versions[1]
