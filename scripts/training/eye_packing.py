"""Cut the eye band out of every training photo as the server does, and pack the bands in sheets.

python -m scripts.training.eye_packing SETS CROPPED_YALE WORK

A sheet is one WebP mosaic with its labels, so the training set is small enough to copy to a machine
with a GPU. An interrupted run continues with the sheets that are missing.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path

import cv2
import numpy as np
import typer

from app.biometrics.image import Floats, Pixels, decode
from app.biometrics.locator import Locator
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality, Region
from app.biometrics.tensors import tune_process
from app.settings import Settings
from scripts.training.eye_sheets import BAND_SIZE, SHEET_BANDS, Bands, write_sheet

SOURCES = {"lfw": "train", "kdef": "train", "celeba": "train", "fairface": "singles"}
MAX_YALE_AZIMUTH = 85  # degrees; a lamp further round leaves the eyes black
# Where the eye corners are in a photo of CroppedYale, which is aligned by them.
YALE_EYES = Eyes(np.array([[13, 48], [56, 50], [109, 50], [153, 48]], np.float32), 96)


def list_photos(sets: Path, yale: Path) -> list[tuple[str, Path]]:
    """Each photo with the name of its source."""
    photos = [
        (source, path)
        for source, split in SOURCES.items()
        for path in sorted(sets.glob(f"{source}/{split}/*/*"))
        if not path.name.startswith("cfp_profile")
    ]
    for path in sorted(yale.glob("*/*.pgm")):
        azimuth = re.search(r"A[+-](\d+)E", path.name)
        if azimuth and int(azimuth[1]) <= MAX_YALE_AZIMUTH:
            photos.append(("yale", path))
    return photos


def shrink(band: Region) -> tuple[Pixels, Floats]:
    """The band at the packed size, and its eye centres. A dark band is brightened."""
    height, width = band.pixels.shape[:2]
    method = cv2.INTER_AREA if width > 1.5 * BAND_SIZE[0] else cv2.INTER_CUBIC
    pixels = cv2.resize(band.pixels, BAND_SIZE, interpolation=method)
    gain = 240 / float(np.clip(pixels[::4, ::4].max(), 40, 240))
    centres = Eyes(band.landmarks, band.unit).centres * np.divide(BAND_SIZE, (width, height))
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=gain), np.uint8), centres.astype(np.float32)


def main(sets: Path, yale: Path, work: Path, threads: int = 2) -> None:
    tune_process()
    locate = Locator(Settings())
    (folder := work / "sheets").mkdir(parents=True, exist_ok=True)

    def find_band(source: str, path: Path) -> Region | None:
        try:
            image = decode(path.read_bytes())
            if source == "yale":
                return cut_band(image, YALE_EYES)
            return locate(image, Modality.PERIOCULAR, cropped=False)
        except UnusablePhoto:
            return None

    def pack(number: int, photos: tuple[tuple[str, Path], ...]) -> None:
        if (file := folder / f"{number:03}.npz").exists():
            return
        found = [(*photo, band) for photo in photos if (band := find_band(*photo))]
        pixels, centres = zip(*(shrink(band) for *_, band in found), strict=True)
        bands = Bands(
            pixels=np.array(pixels),
            centres=np.array(centres, np.float32),
            sources=np.array([source for source, *_ in found]),
            folders=np.array([path.parent.name for _, path, _ in found]),
            files=np.array([path.name for _, path, _ in found]),
            hidden=np.array([band.warning == "eyes_hidden" for *_, band in found]),
        )
        write_sheet(bands, file)
        print(f"{file.name}: {len(found)} of {len(photos)} photos", flush=True)

    sheets = list(batched(list_photos(sets, yale), SHEET_BANDS))
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(pack, range(len(sheets)), sheets))


if __name__ == "__main__":
    typer.run(main)
