"""Finding the site's encryption key, and making sure that it is the right one."""

import os
import secrets
from pathlib import Path

from sqlalchemy.orm import Session

from app.errors import SetupError
from app.settings import Settings
from app.store.database import Lock, hold
from app.store.tables import SiteRow
from app.store.vault import Vault


def open_vault(session: Session, settings: Settings) -> Vault:
    """Make a key only for a database that has never had one."""
    hold(session, Lock.SETUP)
    site, file = session.get(SiteRow, 1), settings.data_dir / "encryption.key"
    if settings.encryption_key:
        source, secret = "LINTEL_ENCRYPTION_KEY", settings.encryption_key.get_secret_value().strip()
    elif file.exists():
        source, secret = str(file), file.read_text("utf-8-sig").strip()
    elif site:
        raise SetupError(
            f"The database is encrypted with a key that is missing. Put it back at {file}, "
            "or set LINTEL_ENCRYPTION_KEY."
        )
    else:
        source, secret = str(file), secrets.token_urlsafe(32)
        _write_durably(file, secret + "\n")
    vault = Vault(secret)
    if not site:
        session.add(SiteRow(id=1, key_fingerprint=vault.fingerprint))
    elif site.key_fingerprint != vault.fingerprint:
        raise SetupError(f"{source} is not the key that this database is encrypted with.")
    return vault


def _write_durably(file: Path, text: str) -> None:
    """Everything enrolled is lost with this file, so it is on disk before anything uses it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(".part")
    draft.touch(mode=0o600)
    draft.write_text(text)
    _flush(draft)
    draft.replace(file)
    _flush(file.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
