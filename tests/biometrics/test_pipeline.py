from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from app.biometrics import weights
from app.biometrics.matching.calibration import shipped_calibration
from app.biometrics.mediapipe import files
from app.biometrics.method import Runtime
from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import shipped_recipe
from app.biometrics.region import Modality
from app.biometrics.template import stack
from app.biometrics.tensors import choose_device
from app.errors import LintelError, SetupError
from app.settings import Settings
from tests.photos import encode, palm, strip
from tests.scores import alone

SETTINGS = Settings()
MODELS = SETTINGS.model_dir


def pipeline(modality, method="default", device="cpu"):
    return Pipeline(
        shipped_recipe(modality, method, SETTINGS), Runtime(torch.device(device), MODELS), None
    )


@pytest.fixture(scope="module")
def regions(locate):
    photos = {
        Modality.PALM: [palm(1), palm(1, 1), palm(2)],
        Modality.PERIOCULAR: [strip(0), strip(0, 1)[:, :105], strip(1)],
    }
    return {
        kind: [locate(encode(photo), kind, cropped=True) for photo in photos[kind]]
        for kind in photos
    }


@pytest.fixture(scope="module")
def palms():
    return pipeline(Modality.PALM)


@pytest.mark.parametrize("modality", Modality)
def test_the_shipped_weights_have_their_calibration(modality):
    assert shipped_calibration(shipped_recipe(modality, "default", SETTINGS).scoring_version)


def test_the_shipped_weights_stay_under_15_mb():
    assert sum(file.stat().st_size for file in weights.FOLDER.glob("*.safetensors")) < 15e6


@pytest.mark.parametrize("modality", Modality)
def test_a_batch_gives_the_templates_of_its_single_photos(regions, modality):
    describe = pipeline(modality).extract
    singly = [describe([region])[0] for region in regions[modality]]
    np.testing.assert_allclose(stack(describe(regions[modality])), stack(singly), atol=2e-3)


def test_a_gpu_that_torch_has_no_kernels_for_is_refused(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nAdvice for debugging")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(SetupError, match=r"is available\. Install .* LINTEL_DEVICE=cpu"):
        choose_device("auto")
    assert choose_device("cpu").type == "cpu"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("modality", Modality)
def test_cuda_scores_as_the_cpu_does(regions, modality):
    scores = []
    for loaded in (pipeline(modality), pipeline(modality, device="cuda")):
        probe, *gallery = loaded.extract(regions[modality])
        scores.append(loaded.compare(probe, gallery))
    np.testing.assert_allclose(*scores, atol=0.01 if modality is Modality.PALM else 0.03)  # int8


@given(st.integers(0, 999), st.integers(-30, 30), st.integers(-30, 30))
def test_alignment_finds_a_badly_cut_palm_and_not_a_stranger(locate, palms, person, x, y):
    photos = [palm(person, 1, (x, y)), palm(person), palm(person + 1)]
    probe, *gallery = palms.extract(
        [locate(encode(p), Modality.PALM, cropped=True) for p in photos]
    )
    calibration = shipped_calibration(palms.recipe.scoring_version)
    mate, stranger = alone(calibration, palms.compare(probe, gallery))
    assert mate < 1e-6 < stranger  # a match at the default risk, among 1,000 templates


def test_options_and_fits_change_the_version_but_spelling_does_not():
    def version(method):
        return shipped_recipe(Modality.PALM, method, SETTINGS).version

    assert version("ihol") == version("ihol:cell=16") != version("ihol:cell=8")
    fitted = replace(
        shipped_recipe(Modality.PALM, "ihol", SETTINGS), fitted={"mean": torch.ones(2)}
    )
    assert fitted.version != version("ihol")


@pytest.mark.parametrize(
    ("method", "cause"), [("best", "ihol"), ("ihol:cel=8", "cell"), ("hog:cell=1", "8")]
)
def test_a_wrong_method_is_told_what_is_right(method, cause):
    with pytest.raises(LintelError, match=cause):
        shipped_recipe(Modality.PALM, method, SETTINGS)


def test_a_damaged_model_is_never_run(tmp_path, monkeypatch):
    (tmp_path / "face_landmark.tflite").write_bytes(b"damaged")
    monkeypatch.setattr(files, "RELEASE", str(tmp_path / "no-network.whl"))
    with pytest.raises(SetupError, match="LINTEL_MODEL_DIR"):
        files.read_model(tmp_path, "face_landmark")
