"""Make the same change to everybody's face, and count the strangers and the owners who match.

python -m scripts.trials.cameras SETS/london

These changes share no code with the faults that the distortion test was fitted on.
"""

import re
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from app.biometrics.image import Pixels, decode
from app.biometrics.region import Modality
from app.evaluation.protocol import read_protocol
from scripts.portraits import face
from scripts.trials.same_change import Trial

type Change = Callable[[Image.Image], Image.Image]

GALLERY_SIZES = (1, 10, 20)  # a cohort needs more than 16 people


def turned(photo: Image.Image, degrees: int) -> Image.Image:
    return photo.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=(128, 128, 128))


def by_pixel(change: Callable[[Any, Any, Any], Any]) -> Change:
    """`change` takes the levels, and each pixel's x and y."""

    def changed(photo: Image.Image) -> Image.Image:
        y, x = np.indices((photo.height, photo.width, 1))[:2]
        levels = change(np.asarray(photo, np.float32), x, y)
        return Image.fromarray(levels.clip(0, 255).astype(np.uint8))

    return changed


def by_opencv(change: Callable[[Any], Any]) -> Change:
    return lambda photo: Image.fromarray(change(np.asarray(photo)))


def moved(source: Callable[[Any, Any], tuple[Any, Any]]) -> Change:
    """`source` says from which x and y each pixel is taken."""

    def remapped(levels: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        across, down = (axis.astype(np.float32) for axis in source(x, y))
        return cv2.remap(levels, across, down, cv2.INTER_LINEAR)

    return by_pixel(remapped)


def lens(photo: Pixels, strength: float) -> np.ndarray:
    height, width = photo.shape[:2]
    camera = np.array([[width / 4, 0, width / 2], [0, width / 4, height / 2], [0, 0, 1]])
    return cv2.undistort(photo, camera, np.array([strength, 0, 0, 0]))


def stretched(photo: Image.Image, across: float, down: float) -> Image.Image:
    return photo.resize((round(photo.width * across), round(photo.height * down)))


def pixelated(photo: Image.Image, block_px: int) -> Image.Image:
    return photo.reduce(block_px).resize(photo.size, Image.Resampling.NEAREST)


def compressed(photo: Image.Image, quality: int) -> Image.Image:
    photo.save(file := BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def watermarked(photo: Image.Image, opacity: float) -> Image.Image:
    written = photo.copy()
    text = "\n".join(["UNLICENSED CAMERA 01 " * 4] * 30)
    ImageDraw.Draw(written).text((0, 0), text, "white", ImageFont.load_default(30))
    return Image.blend(photo, written, opacity)


def cracked(photo: Image.Image) -> Image.Image:
    photo, rng = photo.copy(), np.random.default_rng(0)
    for _ in range(14):
        steps = rng.normal(rng.normal(0, 25, 2), 12, (10, 2)).cumsum(0) + np.divide(photo.size, 2.2)
        ImageDraw.Draw(photo).line(steps.ravel().tolist(), (235, 235, 235), 2)
    return photo


def spotted(photo: Image.Image) -> Image.Image:
    dirt, rng = Image.new("L", photo.size), np.random.default_rng(1)
    for x, y, radius in rng.uniform((0, 0, 4), (*photo.size, 16), (120, 3)).tolist():
        ImageDraw.Draw(dirt).circle((x, y), radius, 220)
    mud = Image.new("RGB", photo.size, (50, 40, 25))
    return Image.composite(mud, photo, dirt.filter(ImageFilter.GaussianBlur(2)))


def sensor_pattern(levels: np.ndarray, *_: np.ndarray) -> np.ndarray:
    return np.asarray(levels + np.random.default_rng(2).normal(0, 35, (*levels.shape[:2], 1)))


CHANGES: dict[str, Change] = {
    "none": lambda photo: photo,
    "grey": ImageOps.grayscale,
    "mirrored": ImageOps.mirror,
    "flipped": ImageOps.flip,
    "negative": ImageOps.invert,
    "solarised": ImageOps.solarize,
    "equalised": ImageOps.equalize,
    "2 bits": partial(ImageOps.posterize, bits=2),
    "threshold": lambda photo: photo.convert("L").point(lambda level: 255 * (level > 110)),
    "dithered": lambda photo: photo.convert("1"),
    "red and blue swapped": by_pixel(lambda levels, x, y: levels[..., ::-1]),
    "YCbCr read as RGB": lambda photo: Image.merge("RGB", photo.convert("YCbCr").split()),
    "HSV read as RGB": lambda photo: Image.merge("RGB", photo.convert("HSV").split()),
    "thermal palette": by_opencv(lambda photo: cv2.applyColorMap(photo, cv2.COLORMAP_JET)),
    "saturated": lambda photo: ImageEnhance.Color(photo).enhance(5),
    "overexposed": lambda photo: ImageEnhance.Brightness(photo).enhance(1.9),
    "gamma 3": by_pixel(lambda levels, x, y: 255 * (levels / 255) ** 3),
    "fog": by_pixel(lambda levels, x, y: 190 + levels / 8),
    "embossed": lambda photo: photo.filter(ImageFilter.EMBOSS),
    "contours": lambda photo: photo.filter(ImageFilter.CONTOUR),
    "oversharpened": lambda photo: photo.filter(ImageFilter.UnsharpMask(4, 700, 0)),
    "denoised": lambda photo: photo.filter(ImageFilter.MedianFilter(9)),
    "cartoon": by_opencv(partial(cv2.stylization, sigma_s=30, sigma_r=0.4)),
    "smeared": by_opencv(lambda photo: cv2.blur(photo, (21, 1))),
    "double image": lambda photo: Image.blend(photo, ImageChops.offset(photo, 6, 14), 0.5),
    "reflection": lambda photo: Image.blend(
        photo, Image.fromarray(face(0)).resize(photo.size), 0.4
    ),
    "pixelated": partial(pixelated, block_px=7),
    "JPEG quality 3": partial(compressed, quality=3),
    "wide": partial(stretched, across=1.78, down=1),
    "tall": partial(stretched, across=1, down=1.78),
    "barrel": by_opencv(partial(lens, strength=0.6)),
    "pincushion": by_opencv(partial(lens, strength=-0.25)),
    "wrong stride": lambda photo: photo.transform(
        photo.size, Image.Transform.AFFINE, (1, 0.6, -0.3 * photo.height, 0, 1, 0)
    ),
    "flicker": by_pixel(lambda levels, x, y: levels * (0.7 + 0.3 * np.sin(y / 3))),
    "missing rows": by_pixel(lambda levels, x, y: levels * (y % 6 > 1)),
    "raw mosaic": by_pixel(lambda levels, x, y: levels * (x % 2 + y % 2 == np.arange(3))),
    "interlaced": by_pixel(lambda levels, x, y: np.where(y % 2, np.roll(levels, 14, 1), levels)),
    "moire": by_pixel(lambda levels, x, y: levels + 30 * np.sin((x * x + y * y) / 900)),
    "sensor pattern": by_pixel(sensor_pattern),
    "wire mesh": by_pixel(
        lambda levels, x, y: levels * (np.minimum((x + y) % 24, (x - y) % 24) > 2)
    ),
    "watermark": partial(watermarked, opacity=0.5),
    "cracked": cracked,
    "dirty": spotted,
    "stuck bit": by_opencv(lambda photo: photo | 64),
    "overflow": by_opencv(lambda photo: photo + np.uint8(110)),
    "Canny edges": by_opencv(lambda photo: photo & ~cv2.Canny(photo, 40, 90)[..., None]),
    "pencil": by_opencv(lambda photo: cv2.pencilSketch(photo, sigma_s=20, shade_factor=0.05)[0]),
    "16 colours": lambda photo: photo.quantize(16),
    "halftone": by_pixel(lambda levels, x, y: 255 * (levels > 128 + 60 * (np.sin(x) + np.sin(y)))),
    "frosted": lambda photo: photo.effect_spread(7),
    "colour fringes": by_opencv(
        lambda photo: np.dstack([np.roll(photo[..., n], 7 * (n - 1), 1) for n in range(3)])
    ),
    "ribbed glass": moved(lambda x, y: (x + 4 * np.sin(x / 3), y)),
    "wobble": moved(lambda x, y: (x + 7 * np.sin(y / 7), y)),
    "raindrops": moved(lambda x, y: (x + 5 * np.sin(x / 6) * np.sin(y / 6), y + 5 * np.cos(x / 6))),
    "swapped blocks": moved(lambda x, y: (x ^ 8, y)),
    "spotlight": by_pixel(
        lambda levels, x, y: levels * np.exp(-(np.hypot(x - 300, y - 190) ** 2) / 9e3)
    ),
    "blinds": by_pixel(lambda levels, x, y: levels * np.where((y + x // 4) % 40 < 16, 0.45, 1)),
    "grid overlay": by_pixel(
        lambda levels, x, y: np.where(np.minimum(x % 45, y % 45) < 2, (0, 255, 0), levels)
    ),
}
CHANGES |= {
    f"turned {degrees}°": partial(turned, degrees=degrees) for degrees in range(15, 360, 15)
}


def changed(photo: Pixels, name: str) -> Pixels:
    return np.asarray(CHANGES[name](Image.fromarray(photo)).convert("RGB"))


def main(protocol: Path, people: int = 1000, only: str = "") -> None:
    """`only` is a regular expression for the names of the changes."""
    trial, shots = Trial(Modality.PERIOCULAR), read_protocol(protocol)
    probes = {shot.person: shot for shot in shots.probes}
    gallery = {shot.person: shot for shot in shots.gallery if shot.person in probes}
    first, second = (
        [decode(split[person].path.read_bytes()) for person in list(gallery)[:people]]
        for split in (gallery, probes)
    )
    unchanged = trial.templates(first)
    print(f"change; probes refused; strangers matched with {GALLERY_SIZES} enrolled; ", end="")
    print("owners matched who enrolled with the change, and without it")
    for name in filter(re.compile(only).search, CHANGES):
        enrolled, presented = (
            trial.templates([changed(photo, name) for photo in photos])
            for photos in (first, second)
        )
        strangers = [trial.strangers(enrolled, presented, size) for size in GALLERY_SIZES]
        owners = trial.owners(enrolled, presented), trial.owners(unchanged, presented)
        print(f"{name:22}", presented.count(None), *strangers, *owners, sep="\t", flush=True)


if __name__ == "__main__":
    typer.run(main)
