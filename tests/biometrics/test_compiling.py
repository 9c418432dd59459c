"""The compiled graphs, against the torch code that they are made from."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from app.biometrics import onnx_runtime, weights
from app.biometrics.compiling import compiled
from app.biometrics.periocular.eyes import eye_patches
from app.biometrics.periocular.network import EyeNetwork, served
from app.biometrics.periocular.rois import roi_hog
from app.biometrics.region import Modality
from app.biometrics.tensors import as_batch
from tests.photos import encode, face


@pytest.fixture(scope="module")
def compiled_hog():
    return compiled(roi_hog, torch.zeros(2, 3, 64, 64))


@given(st.integers(1, 9), st.integers(0, 99))
def test_a_compiled_function_takes_any_batch_and_flat_areas(compiled_hog, count, seed):
    rois = torch.rand(count, 3, 64, 64, generator=torch.Generator().manual_seed(seed))
    rois[:, :, : seed % 64] = 0.5
    np.testing.assert_allclose(compiled_hog(rois), roi_hog(rois), atol=1e-3)


@pytest.mark.parametrize("vnni", sorted({False, onnx_runtime.HAS_VNNI}))
def test_int8_keeps_the_eye_networks_vectors(locate, monkeypatch, vnni):
    monkeypatch.setattr(onnx_runtime, "HAS_VNNI", vnni)
    network = weights.loaded(EyeNetwork(), weights.shipped(["eye_network"]), "eye_network")
    bands = [locate(encode(face(n)), Modality.PERIOCULAR, cropped=False) for n in (0, 1)]
    patches = np.concatenate(list(map(eye_patches, bands)))
    rounded = served(network, torch.device("cpu"))(torch.from_numpy(patches))
    assert functional.cosine_similarity(rounded, network(as_batch(patches))).min() > 0.99


def test_onnx_runtime_makes_no_device_id_or_telemetry_store(tmp_path):
    code = "from app.biometrics.compiling import *; compiled(torch.neg, torch.zeros(1))"
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
