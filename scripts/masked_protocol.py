"""Copy a protocol, with a mask drawn on every probe.

python -m scripts.masked_protocol SETS/london SETS/london-masked
"""

import shutil
from pathlib import Path

import numpy as np
import typer
from PIL import Image

from app.biometrics.image import decode
from app.biometrics.periocular.face import FaceFinder
from app.evaluation.protocol import read_protocol
from app.settings import Settings
from scripts.training.disguises import draw_mask
from scripts.training.loop import SEED


def main(source: Path, target: Path) -> None:
    shutil.copytree(source, target)
    finder, rng = FaceFinder(Settings().model_dir), np.random.default_rng(SEED)
    for shot in read_protocol(target).probes:
        image = decode(shot.path.read_bytes())
        face = next(face for faces in finder(image) for face in faces)
        Image.fromarray(draw_mask(image, face.eyes, rng)).save(shot.path, quality=92)


if __name__ == "__main__":
    typer.run(main)
