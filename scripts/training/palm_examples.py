"""Examples for the mark network: palms as other cameras would see them, with and without ink."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from app.biometrics.geometry import Window, grey
from app.biometrics.image import Floats, Pixels, decode
from app.biometrics.palm.filters import PALM_PX
from scripts.training import patterns
from scripts.training.patterns import blurred, clouds, log_uniform, resized

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
KINDS = {"clean": 0.3, "inked": 0.47, "overlaid": 0.07, "not a palm": 0.16}
GENERATED_SHARE = 0.08  # so that the demo's palms count as palms


@dataclass(frozen=True)
class Sources:
    palms: list[Pixels]  # from `with_creases`
    generated: list[Pixels]  # in colour
    photos: list[Path]  # of anything but palms


@dataclass(frozen=True)
class Example:
    pixels: Pixels  # (128, 128, 3)
    skin: Floats  # (128, 128): the brightness that the bare palm contributes
    mark: Floats  # (128, 128): what the mark adds to that
    cover: Floats  # (128, 128): how far ink hides the skin, from 0 to 1
    is_palm: bool


def with_creases(palm: Pixels) -> Pixels:
    """Add a channel for long-line strength: (128, 128) grey levels -> (128, 128, 2)."""
    logs, responses = np.log(palm.astype(np.float32) + 8), []
    for angle in np.arange(12) * np.pi / 12:
        kernel = cv2.getGaborKernel((31, 31), 2.2, angle, 8.0, 0.35, 0, cv2.CV_32F)
        envelope = cv2.getGaborKernel((31, 31), 2.2, angle, 1e6, 0.35, 0, cv2.CV_32F)
        kernel = kernel - envelope * kernel.sum() / envelope.sum()
        responses.append(cv2.filter2D(logs, -1, -kernel))
    lines = np.max(responses, 0)
    return np.dstack([palm, (160 * lines / np.quantile(lines, 0.99)).clip(0, 255).astype(np.uint8)])


def example(sources: Sources, rng: Generator) -> Example:
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    if kind == "not a palm":
        bare = _surface(sources, rng)
    elif rng.random() < GENERATED_SHARE:
        bare = _recut(sources.generated[rng.integers(len(sources.generated))], rng) / 255
    else:
        bare = _skin(_recut(sources.palms[rng.integers(len(sources.palms))], rng), rng)
    marked, cover = bare, np.zeros((PALM_PX, PALM_PX), np.float32)
    if kind == "inked":
        marked, cover = _inked(bare, rng)
    elif kind == "overlaid":
        overlay = patterns.texture(rng, PALM_PX) * log_uniform(rng, 0.01, 0.15)
        marked = (bare * (1 + overlay[..., None])).clip(0, 1)
    lens = log_uniform(rng, 0.25, 1.3)
    marked, brightness = blurred(marked, lens), blurred(bare @ LUMA, lens)
    mark = marked @ LUMA - brightness if kind != "clean" else np.zeros_like(cover)
    skin = brightness + (blurred(brightness, 5) - brightness) * cover
    return Example(_photographed(marked, rng), skin, mark, cover, kind != "not a palm")


def _recut(palm: Pixels, rng: Generator) -> Floats:
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.12)
    centre = rng.normal(PALM_PX / 2, 3, 2).astype(np.float32)
    window = Window(centre, angle, rng.uniform(0.75, 1.12), (PALM_PX, PALM_PX))
    flipped = np.ascontiguousarray(palm[:, :: rng.choice([1, -1])])
    return window.cut(flipped, cv2.BORDER_REFLECT).astype(np.float32)


def _skin(palm: Floats, rng: Generator) -> Floats:
    """The training palms are grey and flatly lit. Others have deeper, darker or sharper lines."""
    logs = np.log(palm[..., 0] + 8)
    shading = blurred(logs, 5)
    detail = logs - shading
    creases = (palm[..., 1] / 160 - rng.uniform(0.15, 0.6)).clip(0, 1)
    creases = blurred(creases ** rng.uniform(0.8, 1.6), rng.uniform(0.3, 1.3))
    detail = detail * log_uniform(rng, 0.35, 2.2) - creases * max(0, rng.uniform(-0.35, 0.7))
    if rng.random() < 0.5:
        detail += (detail - blurred(detail, 0.9)) * rng.uniform(0, 2.5)
    if rng.random() < 0.3:  # lit from one side
        detail += np.gradient(detail, axis=int(rng.integers(2))) * rng.uniform(-2, 2)
    if rng.random() < 0.3:  # friction ridges, which a sharp camera shows
        x, _ = patterns.turned_axes(rng, PALM_PX)
        ridges = np.sin((x + 0.06 * clouds(rng, PALM_PX, 4)) * rng.uniform(260, 420))
        detail += ridges * clouds(rng, PALM_PX, 12).clip(0) * rng.uniform(0, 0.05)
    return _coloured((shading - shading.mean()) * rng.uniform(0.2, 1.3), detail, rng)


def _coloured(shading: Floats, detail: Floats, rng: Generator) -> Floats:
    """Creases are redder or browner than the skin around them, and skin is blotchy."""
    redness = rng.uniform(0, 0.6)
    tone = np.array([0, -redness, -redness * rng.uniform(0.7, 1.7)]) + rng.normal(0, 0.05, 3)
    gains = np.array([rng.uniform(0.4, 1), 1, rng.uniform(0.9, 1.7)], np.float32)
    logs = (shading[..., None] + detail[..., None]) * gains + tone.astype(np.float32)
    for cells, most in ((4, 0.09), (14, 0.03), (40, 0.015)):
        blotches = rng.standard_normal((cells, cells, 3), np.float32) * rng.uniform(0, most)
        logs += resized(blotches, PALM_PX) * np.array([0.5, 0.6, 1], np.float32)
    colours = np.exp(logs) * rng.uniform(0.25, 1.05)
    if rng.random() < 0.15:  # the background, where a cut reaches past the hand
        x, y = patterns.turned_axes(rng, PALM_PX)
        edge = x + y * rng.normal() + 0.1 * clouds(rng, PALM_PX, 4)
        outside = (edge > np.quantile(edge[::8, ::8], rng.uniform(0.88, 0.99))).astype(np.float32)
        background = np.float32(rng.random() ** 3)
        colours += (background - colours) * blurred(outside, rng.uniform(1, 6))[..., None]
    return np.asarray(colours.clip(0, 1), np.float32)


def _inked(bare: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """The marked palm, and how far the ink hides the skin at each pixel."""
    cover = patterns.drawing(rng, PALM_PX) * min(1, log_uniform(rng, 0.2, 1.8))
    if rng.random() < 0.3:
        cover *= (0.8 + 0.3 * clouds(rng, PALM_PX, log_uniform(rng, 5, 60))).clip(0, 1)
    cover = blurred(cover, log_uniform(rng, 0.2, 1.2))
    tone = bare[::8, ::8].mean((0, 1))
    inks = [
        rng.random(3),
        rng.random(3) * 0.5,
        np.full(3, rng.random()),
        np.array([0.55, 0.27, 0.12]) * rng.uniform(0.4, 1.4) * rng.uniform(0.8, 1.2, 3),  # henna
        tone * rng.uniform(0.3, 0.9) * rng.uniform(0.85, 1.1, 3),
    ]
    ink = inks[rng.integers(len(inks))].clip(0, 1).astype(np.float32)
    if rng.random() < 0.35:  # a dye, which the lines show through
        return bare * (1 + (ink - 1) * cover[..., None]), np.zeros_like(cover)
    return bare + (ink - bare) * cover[..., None], cover


def _surface(sources: Sources, rng: Generator) -> Floats:
    if rng.random() < 0.3:
        photo = decode(sources.photos[rng.integers(len(sources.photos))].read_bytes())
        side = round(min(photo.shape[:2]) * rng.uniform(0.4, 1))
        top, left = (rng.integers(length - side + 1) for length in photo.shape[:2])
        part = np.rot90(photo[top : top + side, left : left + side], rng.integers(4))
        return resized(np.ascontiguousarray(part), PALM_PX) / 255
    detail = patterns.texture(rng, PALM_PX) * log_uniform(rng, 0.02, 0.35)
    detail += patterns.marble(rng, PALM_PX) * log_uniform(rng, 0.002, 0.04)
    colours = _coloured(clouds(rng, PALM_PX, 3) * rng.uniform(0, 0.2), detail, rng)
    return colours[..., rng.permutation(3)] if rng.random() < 0.2 else colours


def _photographed(colours: Floats, rng: Generator) -> Pixels:
    if rng.random() < 0.2:
        colours = resized(resized(colours, int(rng.integers(60, PALM_PX))), PALM_PX)
    noise = rng.standard_normal((PALM_PX, PALM_PX, rng.choice([1, 3])), np.float32)
    noise *= log_uniform(rng, 0.001, 0.018)
    pixels: np.ndarray = ((colours + noise).clip(0, 1) * 255 + 0.5).astype(np.uint8)
    if rng.random() < 0.3:
        pixels = grey(pixels)
        if (treatment := rng.random()) < 0.15:
            pixels = cv2.equalizeHist(pixels)
        elif treatment < 0.3:
            pixels = cv2.createCLAHE(rng.uniform(1, 4), (4, 4)).apply(pixels)
        elif treatment < 0.5:
            pixels = cv2.normalize(pixels, pixels, 0, rng.uniform(255, 300), cv2.NORM_MINMAX)
    if rng.random() < 0.4:
        _, file = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(55, 98))])
        pixels = np.asarray(cv2.imdecode(file, cv2.IMREAD_UNCHANGED))
    return pixels if pixels.ndim == 3 else pixels[..., None].repeat(3, 2)
