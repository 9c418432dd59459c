"""Samples: each is one enrolled region, stored encrypted."""

from collections.abc import Collection, Iterator
from io import BytesIO
from uuid import UUID

import numpy as np
from PIL import Image
from safetensors.numpy import load, save
from sqlalchemy import Engine, delete, exists, select
from sqlalchemy.orm import Session, undefer

from app.biometrics.image import decode
from app.biometrics.region import Modality, Region
from app.store.direct import Driver, query_once
from app.store.tables import SampleRow, TemplateRow
from app.store.vault import Vault

JPEG_QUALITY = 97
PAGE = 64  # regions that are read at a time

_EXISTS = "SELECT FROM samples WHERE id = %s"
_HANDS = "SELECT id, hand FROM samples WHERE person_id = %s AND modality = %s ORDER BY created_at"
_WITHOUT_PHOTO_HASH = """
    SELECT id, region FROM samples WHERE person_id = %s AND modality = %s AND NOT has_photo_hash"""


def pack_region(region: Region) -> bytes:
    """The bytes that are then encrypted as `SampleRow.region`."""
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
    return load(vault.decrypt(sample.region, encryption_context(sample)))["jpeg"].tobytes()


def region_of(vault: Vault, sample: SampleRow) -> Region:
    arrays = load(vault.decrypt(sample.region, encryption_context(sample)))
    pixels = decode(arrays["jpeg"].tobytes())
    return Region(pixels, arrays["unit"].item(), arrays["landmarks"], arrays["headroom"].item())


def encryption_context(sample: SampleRow) -> str:
    return f"region {sample.id} of person {sample.person_id}"


def is_stored(engine: Engine, sample_id: UUID) -> bool:
    """Outside any transaction."""
    return bool(query_once(engine, _EXISTS, sample_id))


def find_all(session: Session, ids: Collection[UUID]) -> list[SampleRow]:
    return list(session.scalars(select(SampleRow).where(SampleRow.id.in_(ids))))


def hands_of(connection: Driver, person_id: UUID, modality: Modality) -> dict[UUID, str | None]:
    """The id of each of the person's samples, oldest first, and its hand if that was given."""
    return dict(connection.execute(_HANDS, [person_id, modality.value]).fetchall())


def regions_without_photo_hash(
    connection: Driver, vault: Vault, person_id: UUID, modality: Modality
) -> list[Region]:
    found = connection.execute(_WITHOUT_PHOTO_HASH, [person_id, modality.value], binary=True)
    samples = (SampleRow(id=row[0], person_id=person_id, region=row[1]) for row in found)
    return [region_of(vault, sample) for sample in samples]


def delete_of_person(session: Session, person_id: UUID) -> list[UUID]:
    """Returns the ids of the deleted samples."""
    theirs = delete(SampleRow).filter_by(person_id=person_id)
    return list(session.scalars(theirs.returning(SampleRow.id)))


def page(
    session: Session,
    modality: Modality | None,
    *,
    after: UUID | None,
    without_template_of: str | None = None,
) -> list[SampleRow]:
    """Samples with their regions, in order of id. `without_template_of` is a version."""
    query = select(SampleRow).options(undefer(SampleRow.region)).order_by(SampleRow.id).limit(PAGE)
    if modality:
        query = query.filter_by(modality=modality)
    if after:
        query = query.where(SampleRow.id > after)
    if without_template_of:
        template = TemplateRow.version == without_template_of, TemplateRow.sample_id == SampleRow.id
        query = query.where(~exists().where(*template))
    return list(session.scalars(query))


def pages(session: Session, modality: Modality | None = None) -> Iterator[list[SampleRow]]:
    after = None
    while samples := page(session, modality, after=after):
        after = samples[-1].id
        yield samples
