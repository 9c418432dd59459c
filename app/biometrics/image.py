"""Bytes to pixels: the only place where an upload is decoded."""

from io import BytesIO
from pathlib import PurePath

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps

from app.biometrics.parameters import DECODING
from app.biometrics.refusals import UnusablePhoto

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "PPM")
MAX_PIXELS = 120_000_000  # above a 108-megapixel phone camera

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS applies instead, before any pixel is read


SUFFIXES = {suffix for suffix, kind in Image.registered_extensions().items() if kind in FORMATS}


def is_photo(path: PurePath) -> bool:
    """Decide by the name alone. Hidden files of operating systems and file servers are excluded."""
    is_hidden = any(part.startswith((".", "@", "__MACOSX")) for part in path.parts)
    return path.suffix.lower() in SUFFIXES and not is_hidden


def decode(data: bytes) -> Pixels:
    """Return the photo upright, as (height, width, 3) RGB."""
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise UnusablePhoto("too_many_pixels")
            file.draft("RGB", (DECODING.working_side_px, DECODING.working_side_px))
            ImageOps.exif_transpose(file, in_place=True)
            # Pillow clips 16-bit grey to 255 rather than scaling it.
            image = file.point(lambda level: level / 257) if file.mode.startswith("I") else file
            image = image if image.mode == "RGB" else image.convert("RGB")
            factor = min(image.size) // DECODING.working_side_px
            return np.asarray(image.reduce(factor) if factor > 1 else image)
    except (UnusablePhoto, MemoryError):
        raise
    except Exception as error:  # Pillow raises many kinds of exception for a damaged file
        raise UnusablePhoto("unreadable_image") from error
