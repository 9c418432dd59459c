"""Random faults of a camera, lens or driver. One fault does the same to everybody's photo.

They are general operations with random parameters, not a list of real faults. This helps a model
trained on them to generalise to other faults.
"""

from collections.abc import Callable
from functools import partial, reduce

import cv2
import numpy as np
from numpy.random import Generator

from app.biometrics.image import Floats, Pixels
from scripts.training import patterns
from scripts.training.patterns import blurred, clouds, log_uniform, resized

SIDE_PX = 192
Fault = Callable[[Floats], Floats]  # (192, 192, 3) levels from 0 to 1


def _blended(fault: Callable[[Floats], np.ndarray], rng: Generator) -> Fault:
    """Often at full strength, and otherwise blended with the original picture."""
    share = min(1, rng.uniform(0.2, 1.6))
    return lambda image: cv2.addWeighted(
        np.asarray(fault(image), np.float32), share, image, 1 - share, 0
    )  # type: ignore[return-value]


def _to_uint8(image: Floats) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=255)


def tone_curve(rng: Generator) -> Fault:
    levels = np.linspace(0, 1, 256)[:, None]
    knots = rng.random((rng.integers(2, 9), rng.choice([1, 3])))
    curves = [
        np.stack([np.interp(levels[:, 0], np.linspace(0, 1, len(k)), k) for k in knots.T], 1),
        1 - levels,
        levels ** log_uniform(rng, 0.15, 5),
        levels * rng.uniform(1.2, 5) % 1,
        np.floor(levels * (steps := rng.integers(2, 9)) * 0.999) / (steps - 1),
        (levels - rng.uniform(0.25, 0.7)) * log_uniform(rng, 1.5, 40) + 0.5,
    ]
    table = np.broadcast_to(curves[rng.integers(len(curves))], (256, 3)).astype(np.float32)
    table, is_grey = np.ascontiguousarray(table.clip(0, 1)[None]), rng.random() < 0.35
    return _blended(
        lambda image: cv2.LUT(_to_uint8(_grey(image) if is_grey else image), table), rng
    )


def _grey(image: Floats) -> Floats:
    return np.asarray(cv2.transform(image, np.tile(np.array([0.3, 0.59, 0.11]), (3, 1))))


def colour_mixing(rng: Generator) -> Fault:
    matrices = [
        np.eye(3)[rng.permutation(3)],
        np.diag(rng.random(3)),
        np.eye(3) + rng.normal(0, 0.6, (3, 3)),
        np.tile(rng.dirichlet([0.5] * 3), (3, 1)),
        (np.eye(3) - 1 / 3) * rng.uniform(-2, 5) + 1 / 3,
    ]
    matrix = matrices[rng.integers(len(matrices))]
    shift = (1 - matrix.sum(1, keepdims=True)) * 0.5 * rng.integers(2)
    return lambda image: np.asarray(cv2.transform(image, np.hstack([matrix, shift])))


def convolution(rng: Generator) -> Fault:
    size = int(rng.choice([3, 3, 5, 7, 11]))
    kernel = rng.standard_normal((size, size))
    kernel[rng.random((size, size)) < rng.uniform(0, 0.8)] = 0
    kernel[size // 2, size // 2] += 0.5
    if rng.random() < 0.35:  # a smear or ghost images
        kernel = np.abs(kernel) / np.abs(kernel).sum()
        return lambda image: np.asarray(cv2.filter2D(image, -1, kernel))
    kernel = (kernel - kernel.mean()) / np.abs(kernel).sum() * log_uniform(rng, 2, 16)
    style = rng.integers(4)

    def edges(image: Floats) -> np.ndarray:
        detail = cv2.filter2D(image, -1, kernel)
        return (image + detail, 0.5 + detail, np.abs(detail), 1 - np.abs(detail))[style]

    return _blended(edges, rng)


def focus(rng: Generator) -> Fault:
    sigma_px, gain = log_uniform(rng, 0.7, 7), rng.choice([-1, -1, log_uniform(rng, 0.5, 10)])
    if rng.random() < 0.4:
        shape = np.ones(rng.integers(1, 7, 2).tolist(), np.uint8)
        method = int(
            rng.choice([cv2.MORPH_ERODE, cv2.MORPH_DILATE, cv2.MORPH_OPEN, cv2.MORPH_CLOSE])
        )
        return lambda image: np.asarray(cv2.morphologyEx(image, method, shape))
    return lambda image: image + (image - blurred(image, sigma_px)) * float(gain)


def local_contrast(rng: Generator) -> Fault:
    clahe = cv2.createCLAHE(log_uniform(rng, 2, 40), (int(rng.integers(1, 12)),) * 2)
    return _blended(
        lambda image: cv2.merge([*map(clahe.apply, cv2.split(_to_uint8(image)))]) / 255, rng
    )


def outlines(rng: Generator) -> Fault:
    """Surfaces are smoothed and edges are drawn in, as heavy noise reduction and filters do."""
    size, smoothing = 2 * int(rng.integers(1, 6)) + 1, rng.integers(4)
    tolerance, sigma_px = log_uniform(rng, 20, 120), log_uniform(rng, 0.3, 1.5)
    gain, power = log_uniform(rng, 0.7, 8), rng.choice([1, 1, 2, 6])
    ink, is_gradient = float(rng.random() < 0.15), rng.random() < 0.7

    def outlined(image: Floats) -> np.ndarray:
        smooth = _to_uint8(image)
        if smoothing == 1:
            smooth = cv2.medianBlur(smooth, min(size, 5))
        for _ in range(2 * (smoothing > 1)):
            smooth = cv2.bilateralFilter(smooth, min(size, 7), tolerance, size)
        flat = smooth / np.float32(255)
        soft = blurred(flat.mean(2), sigma_px)
        edges: np.ndarray = 4 * (blurred(soft, 2) - soft).clip(0)
        if is_gradient:
            edges = np.hypot(cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1))
        return np.asarray(flat + (ink - flat) * (gain * edges[..., None]).clip(0, 1) ** power)

    return _blended(outlined, rng)


def tone_mapping(rng: Generator) -> Fault:
    """Each pixel is measured against its surroundings, as HDR modes and scanners do."""
    sigma_px, gain, level = log_uniform(rng, 1, 8), log_uniform(rng, 0.5, 10), rng.uniform(0.4, 1.2)
    is_grey = rng.random() < 0.5

    def mapped(image: Floats) -> np.ndarray:
        logs = np.log((_grey(image) if is_grey else image) + 0.04)
        return np.asarray(level + gain * (logs - blurred(logs, sigma_px))).clip(0, 1)

    return _blended(mapped, rng)


def random_filter(rng: Generator) -> Fault:
    """Two layers of random convolutions, for what is neither linear nor named above."""
    kernels = rng.standard_normal((2, *[rng.choice([3, 5, 7])] * 2))
    kernels[0] -= kernels[0].mean() * rng.choice([1, 1, 0.8])
    kernels /= np.abs(kernels).sum((1, 2), keepdims=True)
    mixes = rng.normal(0, 1, (2, 3, 3)) * rng.random() + np.eye(3) * rng.choice([-1, 1])
    gain, strength = log_uniform(rng, 3, 30), rng.uniform(0.2, 1)
    bend = (np.abs, np.sin, np.tanh, partial(np.maximum, 0))[rng.integers(4)]
    second = np.abs(kernels[1]) if rng.random() < 0.6 else 2 * kernels[1]

    def filtered(image: Floats) -> Floats:
        hidden = bend(gain * cv2.transform(cv2.filter2D(image, -1, kernels[0]), mixes[0]))
        change = cv2.transform(cv2.filter2D(hidden, -1, second), mixes[1])
        return np.asarray(image + strength * np.tanh(change), np.float32)

    return filtered


def displacement(rng: Generator) -> Fault:
    """Waves, torn rows, large pixels, a wrong shape or a wrong way up; in some colours or all."""
    y, x = np.indices((SIDE_PX, SIDE_PX), np.float32) - SIDE_PX / 2
    reach, block = log_uniform(rng, 1, 10), rng.integers(1, 9, 2) + np.array([1, 0])
    rows = rng.normal(0, reach, SIDE_PX).repeat(block[1])[:SIDE_PX, None]
    maps = [
        (x + reach * patterns.texture(rng, SIDE_PX), y),
        (x, y + reach * patterns.texture(rng, SIDE_PX) / 2),
        tuple(axis + reach * clouds(rng, SIDE_PX, log_uniform(rng, 5, 90)) / 2 for axis in (x, y)),
        (x + rows, y),
        (x + reach * (y // block[1] % 2), y),
        (x // block[0] * block[0], y // block[0] * block[0]),
        (x // block[0] * block[0], y // block[1] * block[1]),
        (x + y * rng.normal(0, 0.4), y * log_uniform(rng, 0.4, 2.5)),
        (x + reach * rng.normal(), y + reach * rng.normal()),
        (x * rng.choice([-1, 1]), -y + rng.choice([0, rng.uniform(0, 70)])),
    ]
    across, down = (
        np.asarray(axis + SIDE_PX / 2, np.float32) for axis in maps[rng.integers(len(maps))]
    )
    moved = rng.random(3) < (0.5 if rng.random() < 0.2 else 1)
    return lambda image: np.where(
        moved, cv2.remap(image, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), image
    )


def fixed_pattern(rng: Generator) -> Fault:
    """Added or multiplied: bands, a mosaic, a weave, a flare or the sensor's own noise."""
    cell = rng.standard_normal((*rng.integers(1, 7, 2), rng.choice([1, 3])), np.float32)
    layers = [
        patterns.texture(rng, SIDE_PX)[..., None],
        patterns.texture(rng, SIDE_PX)[..., None] * rng.normal(0.5, 0.7, 3).astype(np.float32),
        clouds(rng, SIDE_PX, log_uniform(rng, 3, SIDE_PX))[..., None],
        np.tile(cell, (SIDE_PX // len(cell) + 1, SIDE_PX // cell.shape[1] + 1, 1)),
    ]
    layer = layers[rng.integers(len(layers))][:SIDE_PX, :SIDE_PX] * log_uniform(rng, 0.03, 0.5)
    if rng.random() < 0.5:
        return lambda image: image * (1 + layer)
    return lambda image: image + layer / 2


def obstruction(rng: Generator) -> Fault:
    """Dirt, drops, cracks, a mesh, a caption or a reflection."""
    pattern = (
        patterns.texture(rng, SIDE_PX)
        if rng.random() < 0.6
        else clouds(rng, SIDE_PX, log_uniform(rng, 3, SIDE_PX))
    )
    covers = [
        patterns.drawing(rng, SIDE_PX),
        np.maximum(patterns.drawing(rng, SIDE_PX), patterns.drawing(rng, SIDE_PX)),
        (pattern > rng.uniform(0, 2)).astype(np.float32),
    ]
    cover = blurred(covers[rng.integers(3)], log_uniform(rng, 0.2, 3))[..., None]
    cover *= min(1, rng.uniform(0.25, 1.5))
    colour = (rng.random(3), np.zeros(3), np.ones(3))[rng.integers(3)].astype(np.float32)
    return lambda image: image + (colour - image) * cover


def noise(rng: Generator) -> Fault:
    """Random noise. Unlike the other faults, it is different in each picture."""
    level, side, channels = (
        log_uniform(rng, 0.02, 0.25),
        rng.integers(50, SIDE_PX),
        rng.choice([1, 3]),
    )
    is_dither = rng.random() < 0.2

    def noisy(image: Floats) -> Floats:
        grains = resized(rng.standard_normal((side, side, channels), np.float32), SIDE_PX)
        image = image + np.atleast_3d(grains) * level
        return np.asarray(image > 0.5, np.float32) if is_dither else image

    return noisy


def compression(rng: Generator) -> Fault:
    options = [cv2.IMWRITE_JPEG_QUALITY, round(log_uniform(rng, 1, 30))]
    side = int(rng.integers(80, SIDE_PX))

    def compressed(image: Floats) -> Floats:
        _, file = cv2.imencode(".jpg", _to_uint8(resized(image, side)), options)
        return resized(np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR)), SIDE_PX) / 255

    return compressed


def proportions(rng: Generator) -> Fault:
    """Shear and stretch vertically. The eye spacing stays, because the crop is scaled by it."""
    lean, height = rng.normal(0, 0.4) * rng.integers(2), log_uniform(rng, 0.45, 2.2)
    matrix = np.array([[1, lean, -lean * SIDE_PX / 2], [0, height, (1 - height) * SIDE_PX / 2]])
    return lambda image: _warped(image, matrix)


def _warped(image: Floats, matrix: np.ndarray) -> Floats:
    size = SIDE_PX, SIDE_PX
    return np.asarray(cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REFLECT))


def ghosts(rng: Generator) -> Fault:
    """A second image, or so many that they form a smear."""
    reach, count = rng.normal(0, log_uniform(rng, 3, 16), 2), rng.choice([2, 2, 3, 9])
    moves = [np.column_stack([np.eye(2), reach * step]) for step in np.linspace(-0.3, 0.7, count)]
    return _blended(lambda image: np.mean([_warped(image, move) for move in moves], 0), rng)


def reflection(scene: Pixels, rng: Generator) -> Fault:
    """A fixed second image, from a reflection in the glass or from the sensor."""
    matrix = cv2.getRotationMatrix2D(
        (SIDE_PX / 2,) * 2, rng.normal(0, 20), log_uniform(rng, 0.5, 2)
    )
    matrix = matrix + np.column_stack([np.zeros((2, 2)), rng.normal(0, log_uniform(rng, 5, 60), 2)])
    layer, share = _warped(np.divide(scene, 255, dtype=np.float32), matrix), rng.uniform(0.15, 0.65)
    return lambda image: image + (layer - image) * share


def random_fault(scene: Pixels, rng: Generator) -> Fault:
    """One to three faults, one after the other. `scene` is a picture that may be reflected."""
    often = [tone_curve, displacement, fixed_pattern, obstruction]
    seldom = [colour_mixing, local_contrast, noise, compression, ghosts, tone_mapping]
    usual = [convolution, focus, outlines, random_filter, proportions, partial(reflection, scene)]
    kinds = often * 4 + usual * 2 + seldom
    count = rng.choice([1, 2, 3], p=[0.7, 0.24, 0.06])
    faults = [kinds[row](rng) for row in rng.integers(len(kinds), size=count)]
    return lambda image: reduce(lambda so_far, fault: fault(so_far).clip(0, 1), faults, image)
