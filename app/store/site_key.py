"""Finding the site's encryption key, and the lasting secrets that it locks."""

import hmac
import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.errors import SetupError
from app.settings import Settings
from app.store.database import Lock, disable_lock_timeout, take_lock
from app.store.tables import SiteRow
from app.store.vault import Vault

SECRETS_CONTEXT = "site secrets"


class PersistentSecrets(BaseModel):
    """Secrets that outlive a rotation of the key, because what they signed cannot be redone."""

    pepper: str = Field(default_factory=secrets.token_hex)
    # Each key of the audit chain, by the first event that it signs.
    audit: dict[int, str] = Field(default_factory=lambda: {1: secrets.token_hex()})

    def encrypted(self, vault: Vault) -> bytes:
        return vault.encrypt(self.model_dump_json().encode(), SECRETS_CONTEXT)


@dataclass(frozen=True)
class Secrets:
    vault: Vault
    persistent: PersistentSecrets

    @property
    def pepper(self) -> bytes:
        return self.persistent.pepper.encode()

    def digest(self, *parts: object) -> str:
        """A keyed hash, which tells a value again without holding it."""
        return hmac.new(self.pepper, "\0".join(map(str, parts)).encode(), "sha256").hexdigest()

    def audit_key(self, seq: int) -> bytes:
        keys = self.persistent.audit
        return keys[max((first for first in keys if first <= seq), default=1)].encode()


class Keyring:
    """The database names its key by a fingerprint, so a server follows a rotation at once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.file = settings.data_dir / "encryption.key"
        self._next_file = settings.data_dir / "encryption.key.next"
        self._retired = settings.data_dir / "retired-keys"
        self._unlocked: dict[bytes, Secrets] = {}

    def open(self, session: Session) -> Secrets:
        """At the start. Make a key only for a database that has never had one."""
        disable_lock_timeout(session)
        take_lock(session, Lock.SETUP)
        if not (site := session.get(SiteRow, 1)):
            site = SiteRow(id=1, key_fingerprint=self.first().fingerprint)
            session.add(site)
        vault = self.vault(site.key_fingerprint)
        self.settle(vault)
        site.secrets = site.secrets or PersistentSecrets().encrypted(vault)
        return self.unlock(site.key_fingerprint, site.secrets)

    def first(self, secret: str | None = None) -> Vault:
        """The configured key. If there is none, `secret` or a new one becomes it."""
        if not self._current():
            _write_durably(self.file, secret or secrets.token_urlsafe(32))
        return Vault(self._current() or "")

    def unlock(self, fingerprint: bytes, sealed: bytes) -> Secrets:
        if not (known := self._unlocked.get(sealed)):
            vault = self.vault(fingerprint)
            persistent = PersistentSecrets.model_validate_json(
                vault.decrypt(sealed, SECRETS_CONTEXT)
            )
            known = self._unlocked[sealed] = Secrets(vault, persistent)
        return known

    def vault(self, fingerprint: bytes) -> Vault:
        if secret := self.secret_for(fingerprint, retired=False):
            return Vault(secret)
        if not self._current():
            raise SetupError(
                f"The database is encrypted with a key that is missing. Put it back at "
                f"{self.file}, or set LINTEL_ENCRYPTION_KEY."
            )
        source = "LINTEL_ENCRYPTION_KEY" if self._settings.encryption_key else self.file
        raise SetupError(f"{source} is not the key that this database is encrypted with.")

    def secret_for(self, fingerprint: bytes, *, retired: bool) -> str | None:
        known = filter(None, self._candidates(retired))
        return next((one for one in known if Vault(one).fingerprint == fingerprint), None)

    def prepare(self, old: Vault) -> Vault:
        """The key to rotate to, which is safe on disk before any data depends on it."""
        self.settle(old)
        if given := self._settings.next_encryption_key:
            if (new := Vault(given.get_secret_value().strip())).fingerprint == old.fingerprint:
                raise SetupError("The data is under LINTEL_NEXT_ENCRYPTION_KEY already.")
            return new
        if self._settings.encryption_key:
            raise SetupError("Set LINTEL_NEXT_ENCRYPTION_KEY to the new key, on every server.")
        _write_durably(self._retired / f"{old.fingerprint.hex()[:12]}.key", read_key(self.file))
        _write_durably(self._next_file, secret := secrets.token_urlsafe(32))
        return Vault(secret)

    def settle(self, vault: Vault) -> None:
        """Finish a rotation that the database has committed."""
        waiting = _read_if_there(self._next_file)
        if waiting and Vault(waiting).fingerprint == vault.fingerprint:
            self._next_file.replace(self.file)
            _flush(self.file.parent)

    def _current(self) -> str | None:
        given = self._settings.encryption_key
        return given.get_secret_value().strip() if given else _read_if_there(self.file)

    def _candidates(self, retired: bool) -> Iterator[str | None]:
        if given := self._settings.next_encryption_key:
            yield given.get_secret_value().strip()
        yield _read_if_there(self._next_file)  # first, since it is renamed to the other
        yield self._current()
        yield from map(read_key, self._retired.glob("*.key") if retired else ())


def read_key(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace").strip()


def _read_if_there(file: Path) -> str | None:
    try:
        return read_key(file)
    except FileNotFoundError:
        return None


def _write_durably(file: Path, secret: str) -> None:
    """Everything enrolled is lost with this file, so it is on disk before anything uses it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(".part")
    draft.touch(mode=0o600)
    draft.write_text(secret + "\n")
    put_in_place(draft, file)


def put_in_place(draft: Path, file: Path) -> None:
    _flush(draft)
    draft.replace(file)
    _flush(file.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
