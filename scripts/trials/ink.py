"""Draw the same ink on everybody's palm, and count the strangers and the owners who match.

python -m scripts.trials.ink SETS/coep

These motifs share no code with the mark network's training examples.
"""

import itertools
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from app.biometrics.image import Floats, Pixels, decode
from app.biometrics.region import Modality
from app.evaluation.protocol import read_protocol
from scripts.trials.same_change import Trial

SIDE = 600  # of a motif's drawing
COLOURS = {  # (RGB, opacity)
    "brown": ((110, 55, 25), 0.9),
    "blue": ((30, 40, 150), 0.9),
    "black": ((15, 15, 15), 0.9),
    "white": ((250, 250, 250), 0.9),
    "faded henna": ((170, 90, 40), 0.3),
}
SIZES = (0.2, 0.4, 0.6, 0.9)  # of the palm's side
MOTIFS = ("rings", "stamp", "vine")


def motif(name: str) -> Floats:
    image = Image.new("L", (SIDE, SIDE))
    pen, middle = ImageDraw.Draw(image), SIDE / 2
    if name == "rings":
        for radius in (75, 150, 220, 290):
            pen.circle((middle, middle), radius, outline=255, width=12)
        for spoke in 290 * np.exp(2j * np.pi * np.arange(12) / 12):
            pen.line([middle, middle, middle + spoke.real, middle + spoke.imag], 255, 12)
    elif name == "stamp":
        pen.rounded_rectangle((10, 110, 590, 490), 40, outline=255, width=16)
        pen.text((middle, middle), "PAID\n2027", 255, ImageFont.load_default(150), anchor="mm")
    else:  # thin curves, which are the most like creases
        for row, x in itertools.product((100, 300, 500), range(20, 560, 140)):
            pen.arc((x, row - 90, x + 170, row + 90), row + x, row + x + 200, 255, 7)
    return np.asarray(image, np.float32) / 255


def inked(
    photo: Pixels, outline: Floats | None, name: str, colour: str, size: float, rng: Generator
) -> Pixels:
    """Draw a motif in `outline`, or on the whole photo. Shift it up to 2.5%, turn it up to 5°."""
    if outline is None:
        outline = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * len(photo)
    corners = outline @ np.array([1, 1j])
    across = corners[1] - corners[0]
    centre = corners.mean() + across * complex(*rng.uniform(-0.025, 0.025, 2))
    side = round(2 * abs(across) * size)  # drawn at twice the size, so that it does not alias
    pose = across * size / side * np.exp(1j * np.radians(rng.uniform(-5, 5)))
    origin = centre - pose * side * (0.5 + 0.5j)
    matrix = np.array([[pose.real, -pose.imag, origin.real], [pose.imag, pose.real, origin.imag]])
    drawn = cv2.blur(cv2.resize(motif(name), (side, side), interpolation=cv2.INTER_AREA), (2, 2))
    ink, opacity = COLOURS[colour]
    cover = opacity * cv2.warpAffine(drawn, matrix, photo.shape[1::-1])
    flat = np.full_like(photo, ink)
    return np.asarray(cv2.blendLinear(photo, flat, 1 - cover, cover))


def main(
    protocol: Path,
    people: int = 20,
    cropped: Annotated[bool, typer.Option("--cropped")] = False,
) -> None:
    trial, shots = Trial(Modality.PALM, cropped=cropped), read_protocol(protocol)
    probes = {shot.person: shot for shot in shots.probes}
    gallery = {shot.person: shot for shot in shots.gallery if shot.person in probes}
    first, second = (
        [decode(split[person].path.read_bytes()) for person in list(gallery)[:people]]
        for split in (gallery, probes)
    )
    outlines = [trial.locate(photo, Modality.PALM, cropped=cropped).outline for photo in second]
    bare, rng = trial.templates(first), np.random.default_rng(0)
    print("motif, colour, size: refused; strangers matched with one enrolled; owners matched")
    for name, colour, size in itertools.product(MOTIFS, COLOURS, SIZES):
        palms = zip(second, outlines, strict=True)
        drawn = [inked(photo, outline, name, colour, size, rng) for photo, outline in palms]
        marked = trial.templates(drawn)
        counts = marked.count(None), trial.strangers(marked, marked, 1), trial.owners(bare, marked)
        print(name, colour, size, *counts, sep="\t", flush=True)


if __name__ == "__main__":
    typer.run(main)
