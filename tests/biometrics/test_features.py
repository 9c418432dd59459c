"""The descriptors, against independent references."""

import math
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal
from skimage import feature, filters
from sklearn.decomposition import PCA
from torchvision import models

from app.biometrics.geometry import Window, grey
from app.biometrics.histograms import block_histograms, gradients, hog
from app.biometrics.palm.filters import (
    PAD_PX,
    SIDE_PX,
    Bank,
    gabor_bank,
    line_histograms,
    log_gabor_bank,
)
from app.biometrics.periocular import backbones
from app.biometrics.periocular.gender import GenderNetwork
from app.biometrics.periocular.rois import roi_hog
from app.biometrics.projection import principal_components
from app.biometrics.tensors import as_batch
from app.errors import SetupError
from tests.photos import palm

PALM = as_batch(grey(palm(1))[None])


def respond(palms, transfers):
    return Bank(transfers)(palms)


@pytest.mark.parametrize("cell", [4, 8, 16])
def test_hog_agrees_with_scikit_image(cell):
    image = np.random.default_rng(cell).random((64, 64))
    theirs = feature.hog(image, 9, (cell, cell), (2, 2), block_norm="L2")
    ours = block_histograms(*gradients(torch.from_numpy(image)[None, None]), cell, soft=False)
    np.testing.assert_allclose(ours[0], theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("degrees", "votes"), [(10, {0: 1}), (35, {1: 3, 2: 1}), (180, {0: 1, 8: 1})]
)
def test_a_soft_vote_is_shared_between_the_nearest_bins(degrees, votes):
    ones = torch.ones(1, 1, 8, 8)
    cell = block_histograms(ones, ones * math.radians(degrees), 4)[0, :9]
    expected = np.array([votes.get(number, 0) for number in range(9)])
    np.testing.assert_allclose(cell / cell.sum(), expected / expected.sum(), atol=1e-5)


def test_the_descriptors_have_the_papers_sizes():
    rois, responses = torch.rand(1, 3, 64, 64), respond(PALM, log_gabor_bank([6, 10, 16, 26]))
    assert responses.shape[1:3] == (4, 6)
    assert [line_histograms(responses, cell).numel() for cell in (16, 8)] == [1764, 8100]
    assert [hog(PALM, 16).numel(), roi_hog(rois).numel()] == [1764, 8100]
    assert GenderNetwork().eval()(rois).numel() == 1024


@pytest.mark.parametrize(("wavelength", "orientation"), [(6, 0), (10, 1), (16, 3), (26, 5)])
def test_log_gabor_by_fft_is_spatial_convolution_with_a_kernel_without_dc(wavelength, orientation):
    # Kovesi's one-sided complex filter, from its formula; the real part is the line filter.
    across, down = np.meshgrid(*[np.fft.fftfreq(SIDE_PX)] * 2)
    with np.errstate(divide="ignore"):
        radial = np.exp(
            -(np.log(np.hypot(across, down) * wavelength) ** 2) / (2 * np.log(0.55) ** 2)
        )
    turn = np.angle((across + 1j * down) * np.exp(-1j * orientation * np.pi / 6))
    transfer = radial * np.exp(-(turn**2) / (2 * (np.pi / 6 / 1.5) ** 2))
    kernel = 2 * np.fft.ifft2(transfer).real
    assert abs(kernel.sum()) < 1e-12

    padded = np.pad(PALM[0, 0].numpy(), PAD_PX, "reflect")
    around_origin = np.tile(padded, (2, 2))[PAD_PX + 1 :, PAD_PX + 1 :][
        : SIDE_PX + 23, : SIDE_PX + 23
    ]
    spatial = signal.convolve2d(around_origin, kernel, "valid")
    ours = respond(PALM, log_gabor_bank([wavelength]))[0, 0, orientation, :24, :24]
    np.testing.assert_allclose(ours, spatial, atol=0.03 * spatial.std())


def test_gabor_by_fft_agrees_with_scikit_image():
    kernel = filters.gabor_kernel(1 / 10, np.pi / 6, sigma_x=3.9, sigma_y=3.9, n_stds=4.5).real
    spatial = ndimage.convolve(PALM[0, 0].numpy(), 2 * kernel, mode="mirror")
    np.testing.assert_allclose(respond(PALM, gabor_bank(10))[0, 0, 1], spatial, atol=1e-3)


def test_only_the_ordinary_gabor_answers_to_a_flat_image():
    flat = torch.ones_like(PALM)
    assert respond(flat, log_gabor_bank([6, 26])).abs().max() < 1e-6
    assert respond(flat, gabor_bank(10)).min() > 0.05


@pytest.mark.parametrize("shape", [(40, 12), (12, 40)])
def test_pca_agrees_with_scikit_learn(shape):
    rows = np.random.default_rng(0).normal(3, np.linspace(1, 4, shape[1]), shape)
    ours = principal_components(torch.from_numpy(rows), 5)(torch.from_numpy(rows))
    np.testing.assert_allclose(ours.abs(), np.abs(PCA(5).fit_transform(rows)), atol=1e-6)


@given(st.floats(-math.pi, math.pi), st.floats(0.5, 3.5))
def test_a_window_cuts_a_point_where_it_says_the_point_is(angle, step):
    image = np.zeros((300, 300), np.uint8)
    image[136:148, 154:166] = 255
    window = Window(np.array([150, 150], np.float32), angle, step, (100, 90))
    found = np.array(ndimage.center_of_mass(window.cut(image)))[::-1] + 0.5
    np.testing.assert_allclose(window.to_image(found), (160, 142), atol=0.3)
    np.testing.assert_allclose(window.from_image(window.to_image(found)), found, atol=1e-3)


SIZES = {"alexnet": 4096, "googlenet": 1024, "vgg16": 4096, "vgg19": 4096}


@pytest.mark.parametrize("name", get_args(backbones.Name))
def test_each_backbone_loads_its_file_and_gives_its_penultimate_layer(name, tmp_path):
    with torch.device("meta"):
        shapes = backbones.architecture(name).state_dict()
    file = tmp_path / models.get_model_weights(name)["IMAGENET1K_V1"].url.rpartition("/")[2]
    torch.manual_seed(0)
    # One random row, repeated, keeps the file small.
    torch.save(
        {
            key: (torch.rand(like.shape[-1:]) / 999).expand(like.shape)
            for key, like in shapes.items()
        },
        file,
    )
    assert backbones.weights_file(name, tmp_path) == file
    features = backbones.Backbone(name, file)(torch.rand(1, 3, 64, 64))
    assert features.shape == (1, SIZES.get(name, 2048))


def test_missing_backbone_weights_are_an_error_that_says_where_to_get_them(tmp_path):
    with pytest.raises(SetupError, match=r"Download https://\S+vgg16\S+ into"):
        backbones.weights_file("vgg16", tmp_path)
