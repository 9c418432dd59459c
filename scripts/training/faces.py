"""Label the training photos with MediaPipe, once, for the corner and gender networks.

python -m scripts.training.faces SETS WORK
"""

import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.typing import NDArray
from rich.progress import track

from app.biometrics.image import Floats, Pixels, decode
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.face import Face, FaceFinder
from app.settings import Settings

MAX_YAW = np.radians(40)  # beyond it the far eye's landmarks are guesses
VALIDATION_SHARE = 12  # one person in this many is held out


@dataclass(frozen=True)
class Faces:
    """Each array has one row per photo."""

    paths: NDArray[np.str_]
    people: NDArray[np.str_]
    corners: Floats
    spacings: Floats

    @classmethod
    def load(cls, work: Path) -> "Faces":
        return cls(**np.load(work / "faces.npz"))

    @property
    def held_out(self) -> NDArray[np.bool_]:
        return np.array([zlib.crc32(name.encode()) % VALIDATION_SHARE == 0 for name in self.people])

    def photo(self, row: int) -> tuple[Pixels, Eyes]:
        image = decode(Path(self.paths[row]).read_bytes())
        return image, Eyes(self.corners[row], float(self.spacings[row]))


def main(sets: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    finder = FaceFinder(Settings().model_dir)

    def label(path: Path) -> Face | None:
        for faces in finder(decode(path.read_bytes())):
            if sure := [face for face in faces if face.sure]:
                return sure[0] if len(sure) == 1 and sure[0].yaw < MAX_YAW else None
        return None

    paths = sorted(path for name in ("lfw", "celeba") for path in sets.glob(f"{name}/train/*/*"))
    paths = [path.resolve() for path in paths if not path.name.startswith("cfp_profile")]
    with ThreadPoolExecutor() as pool:
        labels = track(pool.map(label, paths), total=len(paths))
        found = {path: face.eyes for path, face in zip(paths, labels, strict=True) if face}
    work.mkdir(parents=True, exist_ok=True)
    np.savez(
        work / "faces.npz",
        paths=[str(path) for path in found],
        people=[path.parent.name for path in found],
        corners=np.array([eyes.corners for eyes in found.values()], np.float32),
        spacings=np.array([eyes.spacing for eyes in found.values()], np.float32),
    )


if __name__ == "__main__":
    typer.run(main)
