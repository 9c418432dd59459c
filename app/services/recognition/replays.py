"""Recognising a photo that was enrolled or shown before."""

from collections.abc import Sequence
from uuid import UUID

from app.biometrics.replay import REGION_COPY_LEVELS, region_difference
from app.runtime.photos import LocatedPhoto
from app.services.transaction import EventTransaction
from app.store import photo_hashes, samples
from app.store.direct import Driver
from app.store.vault import Vault


def was_seen_before(
    transaction: EventTransaction, person_id: UUID | None, photos: Sequence[LocatedPhoto]
) -> bool:
    hashes = photo_hashes.of_person_or_unmatched(transaction.connection, person_id)
    return any(
        photo.thumbnail.is_copy_of_any(hashes, transaction.secrets.pepper) for photo in photos
    )


def remember_photos(
    transaction: EventTransaction, person_id: UUID | None, photos: Sequence[LocatedPhoto]
) -> None:
    hashes = (photo.thumbnail.photo_hash(transaction.secrets.pepper) for photo in photos)
    photo_hashes.add(transaction.connection, hashes, person_id, enrolled=False)


def copies_stored_region(
    connection: Driver, vault: Vault, person_id: UUID, photos: Sequence[LocatedPhoto]
) -> bool:
    """Samples from format 1 have no hash of their photo, so their regions are compared."""
    return any(
        region_difference(stored.pixels, photo.region.pixels) < REGION_COPY_LEVELS
        for modality in {photo.modality for photo in photos}
        for stored in samples.regions_without_photo_hash(connection, vault, person_id, modality)
        for photo in photos
        if photo.modality is modality
    )
