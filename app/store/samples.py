"""Keeping regions, encrypted."""

from collections.abc import Iterator
from io import BytesIO
from uuid import UUID, uuid4

import numpy as np
from PIL import Image
from safetensors.numpy import load, save
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.biometrics.image import decode
from app.biometrics.region import Modality, Region
from app.store.tables import SampleRow
from app.store.vault import Vault

JPEG_QUALITY = 97
PAGE = 64  # regions read at a time


def new_sample(vault: Vault, person_id: UUID, modality: Modality, region: Region) -> SampleRow:
    jpeg = BytesIO()
    Image.fromarray(region.pixels).save(jpeg, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    arrays: dict[str, np.ndarray] = {
        "jpeg": np.frombuffer(jpeg.getvalue(), np.uint8),
        "unit": np.array([region.unit], np.float32),
        "headroom": np.array([region.headroom], np.float32),
        "landmarks": np.ascontiguousarray(region.landmarks, np.float32),
    }
    sample = SampleRow(id=uuid4(), person_id=person_id, modality=modality)
    sample.region = vault.seal(save(arrays), _place(sample))
    return sample


def region_of(vault: Vault, sample: SampleRow) -> Region:
    arrays = load(vault.open(sample.region, _place(sample)))
    pixels = decode(arrays["jpeg"].tobytes())
    return Region(pixels, arrays["unit"].item(), arrays["landmarks"], arrays["headroom"].item())


def pages(session: Session, modality: Modality) -> Iterator[list[SampleRow]]:
    """Every sample of a modality, in the random order of their ids."""
    query = select(SampleRow).options(undefer(SampleRow.region)).order_by(SampleRow.id).limit(PAGE)
    query = rest = query.where(SampleRow.modality == modality)
    while page := list(session.scalars(rest)):
        yield page
        rest = query.where(SampleRow.id > page[-1].id)


def _place(sample: SampleRow) -> str:
    return f"region {sample.id} of person {sample.person_id}"
