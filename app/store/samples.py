"""Keeping regions, encrypted."""

from collections.abc import Iterator
from io import BytesIO
from uuid import UUID

import numpy as np
from PIL import Image
from safetensors.numpy import load, save
from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import Session, undefer

from app.biometrics.image import decode
from app.biometrics.region import Modality, Region
from app.store.direct import Driver
from app.store.tables import SampleRow
from app.store.vault import Vault

JPEG_QUALITY = 97
PAGE = 64  # regions read at a time

_WITHOUT_MARKS = """
    SELECT id, region FROM samples WHERE person_id = %s AND modality = %s AND NOT has_mark"""


def packed(region: Region) -> bytes:
    jpeg = BytesIO()
    Image.fromarray(region.pixels).save(jpeg, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    arrays: dict[str, np.ndarray] = {
        "jpeg": np.frombuffer(jpeg.getvalue(), np.uint8),
        "unit": np.array([region.unit], np.float32),
        "headroom": np.array([region.headroom], np.float32),
        "landmarks": np.ascontiguousarray(region.landmarks, np.float32),
    }
    return save(arrays)


def jpeg_of(vault: Vault, sample: SampleRow) -> bytes:
    return load(vault.open(sample.region, place_of(sample)))["jpeg"].tobytes()


def region_of(vault: Vault, sample: SampleRow) -> Region:
    arrays = load(vault.open(sample.region, place_of(sample)))
    pixels = decode(arrays["jpeg"].tobytes())
    return Region(pixels, arrays["unit"].item(), arrays["landmarks"], arrays["headroom"].item())


def without_marks(
    connection: Driver, vault: Vault, person_id: UUID, modality: Modality
) -> list[Region]:
    """The regions of the person's samples whose photos left no mark."""
    rows = connection.execute(_WITHOUT_MARKS, [person_id, modality.value], binary=True)
    found = (SampleRow(id=row[0], person_id=person_id, region=row[1]) for row in rows)
    return [region_of(vault, sample) for sample in found]


def page(session: Session, *conditions: ColumnElement[bool], after: UUID | None) -> list[SampleRow]:
    """Samples with their regions, in the random order of their ids."""
    query = select(SampleRow).options(undefer(SampleRow.region)).order_by(SampleRow.id).limit(PAGE)
    return list(
        session.scalars(query.where(*conditions, SampleRow.id > after if after else true()))
    )


def pages(session: Session, *conditions: ColumnElement[bool]) -> Iterator[list[SampleRow]]:
    after = None
    while rows := page(session, *conditions, after=after):
        after = rows[-1].id
        yield rows


def place_of(sample: SampleRow) -> str:
    return f"region {sample.id} of person {sample.person_id}"
