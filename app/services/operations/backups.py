"""Backing up a site, restoring it, and rotating its encryption key."""

import secrets
from pathlib import Path

from app.errors import SetupError
from app.services.event_types import EventType
from app.services.operations.errors import SiteNotEmpty
from app.services.operations.schemas import RestoreResult
from app.services.site import Site
from app.store import archive, people, restoring, revocations, rows
from app.store import site as site_store
from app.store.rekeying import rekey_gallery, rekey_site
from app.store.site_key import PersistentSecrets, Secrets, read_key
from app.store.vault import Vault


def back_up(site: Site, file: Path) -> archive.Manifest:
    with site.snapshot() as session:
        manifest = archive.write(session, file)
    with site.transaction() as transaction:
        transaction.record(EventType.SITE_BACKED_UP, made_at=manifest.made_at)
    return manifest


def restore(site: Site, file: Path, key_file: Path | None, *, replace: bool) -> RestoreResult:
    """In one transaction. The database may be empty, so `site` need not come from `open_site`."""
    manifest = archive.manifest_of(file)
    backup_key = _find_backup_key(site, manifest, key_file)
    with site.transaction(lock_gallery=True, lock_site_late=True) as transaction:
        session = transaction.session
        restoring.lock_site_table(session)
        present = site_store.find(session)
        if people.any_exist(session) and not replace:
            raise SiteNotEmpty
        backup_vault = Vault(backup_key)
        vault = (
            site.keyring.vault(present.key_fingerprint)
            if present
            else site.keyring.first(backup_key)
        )
        is_same_site = present is not None and present.uid == manifest.site
        if is_same_site:
            restoring.set_aside_present_rows(session)
        archive.load(session, file, manifest)
        if vault.fingerprint != backup_vault.fingerprint:
            rekey_gallery(session, backup_vault, vault)
            rekey_site(session, backup_vault, vault)
        reapplied = None
        if is_same_site:
            newer_revocations = restoring.put_back_present_rows(session)
            for revocation in newer_revocations:
                revocations.apply_again(session, transaction.secrets, revocation)
            reapplied = len(newer_revocations)
        transaction.record(EventType.SITE_RESTORED, made_at=manifest.made_at, reapplied=reapplied)
    return RestoreResult(manifest.made_at, reapplied)


def rotate_encryption_key(site: Site) -> int:
    """In one transaction, while doors keep working. Returns the number of samples."""
    with site.transaction(lock_gallery=True, lock_site_late=True) as transaction:
        old = site.secrets(transaction.session)
        new_vault = site.keyring.prepare(old.vault)
        count = rekey_gallery(transaction.session, old.vault, new_vault)
        lock = transaction.lock_site()
        # Later events get a new signing key, so that the old encryption key cannot forge them.
        audit_keys = old.persistent.audit | {lock.head_seq + 1: secrets.token_hex()}
        persistent = PersistentSecrets(pepper=old.persistent.pepper, audit=audit_keys)
        lock.secrets = Secrets(new_vault, persistent)
        site_row = rekey_site(transaction.session, old.vault, new_vault)
        site_row.secrets = persistent.encrypted(new_vault)
        rows.save(transaction.session, site_row)
        transaction.record(EventType.SITE_REKEYED, samples=count)
    site.keyring.settle(new_vault)
    return count


def _find_backup_key(site: Site, manifest: archive.Manifest, key_file: Path | None) -> str:
    fingerprint = bytes.fromhex(manifest.key_fingerprint)
    key = read_key(key_file) if key_file else site.keyring.secret_for(fingerprint, retired=True)
    if not key or Vault(key).fingerprint != fingerprint:
        raise SetupError(
            "The backup needs the encryption key that it was made with. Give --key-file."
        )
    return key
