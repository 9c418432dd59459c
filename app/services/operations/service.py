"""Changing the site's settings, and checking that it is ready for doors."""

from secrets import token_bytes
from typing import Any

from app.biometrics.region import Modality
from app.biometrics.replay import PHOTO_HASH_BYTES
from app.services.callers import Caller, Role
from app.services.event_types import EventType
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import direct, photo_hashes, rows
from app.store import site as site_store


def update_settings(transaction: Transaction, **fields: Any) -> None:
    """The settings that are kept in the database: the time zone and the retention periods."""
    row = site_store.get(transaction.session)
    if changed := rows.assign(row, fields):
        rows.save(transaction.session, row)
        transaction.record(EventType.SITE_CHANGED, **changed)


def check_ready(site: Site) -> dict[Modality, str]:
    """Returns the active versions. Raises if a decision could not be written, as on a full disk."""
    with direct.snapshot(site.engine) as connection:
        versions = {
            modality: site.models.active(connection, modality)[1].version for modality in Modality
        }
    with site.transaction(Caller(Role.DOOR)) as transaction:  # writes as much as a decision does
        photo_hashes.add(
            transaction.connection, [token_bytes(PHOTO_HASH_BYTES)], None, enrolled=False
        )
        transaction.record(EventType.PHOTO_REFUSED, outcome="readiness check", padding="." * 400)
        transaction.roll_back()
    return versions
