"""The packed training bands: their file format, and the split into training and held-out people."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from app.biometrics.image import Floats, Pixels
from app.biometrics.region import Region

BAND_SIZE = (128, 80)  # width and height; most training photos have no more detail than this
BAND_SPACING_PX = 47  # between the eyes, at that size
SHEET_COLUMNS, SHEET_BANDS = 32, 1024
WEBP_QUALITY = 85
# One person in this many is held out. The studios have few people, so they give a larger share.
VALIDATION_SHARE, STUDIO_VALIDATION_SHARE = 12, 4


@dataclass(frozen=True)
class Bands:
    """Each array has one row per photo."""

    pixels: Pixels  # (n, 80, 128, 3)
    centres: Floats  # (n, 2, 2): x and y of each eye
    sources: NDArray[np.str_]
    folders: NDArray[np.str_]  # the person, or FairFace's group label
    files: NDArray[np.str_]
    hidden: NDArray[np.bool_]  # whether the corner network saw dark lenses

    @classmethod
    def load(cls, folder: Path) -> "Bands":
        with ThreadPoolExecutor() as pool:
            sheets = list(pool.map(read_sheet, sorted(folder.glob("*.npz"))))
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(sheet, name) for sheet in sheets]) for name in names))

    @cached_property
    def people(self) -> NDArray[np.str_]:
        """FairFace has no names, so each of its photos counts as a person."""
        return np.where(self.sources == "fairface", self.files, self.folders)

    @cached_property
    def held_out(self) -> NDArray[np.bool_]:
        hashes = np.array([zlib.crc32(name.encode()) for name in self.people])
        is_studio = np.isin(self.sources, ("kdef", "yale"))
        shares = np.where(is_studio, STUDIO_VALIDATION_SHARE, VALIDATION_SHARE)
        return np.asarray(hashes % shares == 0)

    def region(self, row: int) -> Region:
        """Both corners of an eye are at its centre, which is all that the patches need."""
        return Region(self.pixels[row], BAND_SPACING_PX, self.centres[row].repeat(2, 0))


def write_sheet(bands: Bands, file: Path) -> None:
    width, height = BAND_SIZE
    tiles = np.zeros((SHEET_BANDS, height, width, 3), np.uint8)
    tiles[: len(bands.pixels)] = bands.pixels[..., ::-1]
    rows = tiles.reshape(-1, SHEET_COLUMNS, height, width, 3).swapaxes(1, 2)
    mosaic = rows.reshape(-1, SHEET_COLUMNS * width, 3)
    _, webp = cv2.imencode(".webp", mosaic, [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY])
    with (draft := file.with_suffix(".part")).open("wb") as stream:
        np.savez_compressed(stream, **{**vars(bands), "pixels": webp})
    draft.replace(file)


def read_sheet(file: Path) -> Bands:
    arrays, (width, height) = dict(np.load(file)), BAND_SIZE
    mosaic = np.asarray(cv2.imdecode(arrays["pixels"], cv2.IMREAD_COLOR_RGB))
    tiles = mosaic.reshape(-1, height, SHEET_COLUMNS, width, 3).swapaxes(1, 2)
    pixels = tiles.reshape(-1, height, width, 3)[: len(arrays["files"])]
    return Bands(**{**arrays, "pixels": pixels})
