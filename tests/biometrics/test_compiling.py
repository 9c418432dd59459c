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

from app.biometrics import compiling, onnx_runtime, weights
from app.biometrics.compiling import compile_graph
from app.biometrics.periocular.network import EyeNetwork, compile_eye_network
from app.biometrics.periocular.rois import roi_hog
from app.biometrics.region import Modality
from app.biometrics.tensors import as_batch
from tests.photos import encode, face


@pytest.fixture(scope="module")
def compiled_hog():
    return compile_graph("hog", roi_hog, {}, torch.zeros(2, 3, 64, 64))


@given(st.integers(1, 9), st.integers(0, 99))
def test_a_compiled_function_takes_any_batch_and_flat_areas(compiled_hog, count, seed):
    rois = torch.rand(count, 3, 64, 64, generator=torch.Generator().manual_seed(seed))
    rois[:, :, : seed % 64] = 0.5
    np.testing.assert_allclose(compiled_hog(rois), roi_hog(rois), atol=1e-3)


@pytest.mark.parametrize("vnni", sorted({False, onnx_runtime.HAS_VNNI}))
def test_int8_keeps_the_eye_networks_vectors(locate, monkeypatch, vnni):
    monkeypatch.setattr(onnx_runtime, "HAS_VNNI", vnni)
    network = weights.load_network(
        EyeNetwork(), weights.read_shipped(["eye_network"]), "eye_network"
    )
    bands = [locate(encode(face(n)), Modality.PERIOCULAR, cropped=False) for n in (0, 1)]
    patches = np.concatenate([band.eye_patches for band in bands])
    rounded = compile_eye_network(network, torch.device("cpu"))(torch.from_numpy(patches))[:, :256]
    assert functional.cosine_similarity(rounded, network(as_batch(patches))).min() > 0.99


def test_onnx_runtime_makes_no_device_id_or_telemetry_store(tmp_path):
    code = "from app.biometrics.compiling import *\n"
    code += "compile_graph('neg', torch.neg, {}, torch.zeros(1))"
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    written = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert [file.parent for file in written] == [tmp_path / ".cache/lintel/graphs"]


def test_a_graph_is_kept_for_its_weights_and_made_again_if_damaged(monkeypatch, tmp_path):
    monkeypatch.setattr(compiling, "GRAPHS", tmp_path)
    ones = torch.ones(1, 2)

    def scaled_by(factor, function=None):
        tensors = {"factor": torch.tensor(factor)}
        function = function or (lambda rows: rows * tensors["factor"])
        return compile_graph("scale", function, tensors, ones)(ones)[0, 0].item()

    assert [scaled_by(2.0), scaled_by(3.0)] == [2, 3]
    assert scaled_by(2.0, function=pytest.fail) == 2
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:40])
    assert scaled_by(3.0) == 3
