"""Finding the site's encryption key, and the persistent secrets that it encrypts."""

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
    """Secrets that survive a key rotation, because their hashes and signatures cannot be redone."""

    pepper: str = Field(default_factory=secrets.token_hex)
    # The audit chain's keys, indexed by the number of the first event that each one signs.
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
        """A keyed hash, used to recognise a value later without storing it."""
        return hmac.new(self.pepper, "\0".join(map(str, parts)).encode(), "sha256").hexdigest()

    def audit_key(self, seq: int) -> bytes:
        keys = self.persistent.audit
        return keys[max((first for first in keys if first <= seq), default=1)].encode()


class Keyring:
    """Finds the key by the fingerprint in the database, so a server sees a rotation immediately."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.file = settings.data_dir / "encryption.key"
        self._next_file = settings.data_dir / "encryption.key.next"
        self._retired = settings.data_dir / "retired-keys"
        self._unlocked: dict[bytes, Secrets] = {}

    def open(self, session: Session) -> Secrets:
        """Load the secrets at startup. Create a key only if the database has never had one."""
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
        """Return the configured key. If there is none, save `secret` or a new random key first."""
        if not self._current_key():
            _write_durably(self.file, secret or secrets.token_urlsafe(32))
        return Vault(self._current_key() or "")

    def unlock(self, fingerprint: bytes, ciphertext: bytes) -> Secrets:
        if not (decrypted := self._unlocked.get(ciphertext)):
            vault = self.vault(fingerprint)
            plaintext = vault.decrypt(ciphertext, SECRETS_CONTEXT)
            persistent = PersistentSecrets.model_validate_json(plaintext)
            decrypted = self._unlocked[ciphertext] = Secrets(vault, persistent)
        return decrypted

    def vault(self, fingerprint: bytes) -> Vault:
        if secret := self.secret_for(fingerprint, retired=False):
            return Vault(secret)
        if not self._current_key():
            raise SetupError(
                f"The database is encrypted with a key that is missing. Put it back at "
                f"{self.file}, or set LINTEL_ENCRYPTION_KEY."
            )
        source = "LINTEL_ENCRYPTION_KEY" if self._settings.encryption_key else self.file
        raise SetupError(f"{source} is not the key that this database is encrypted with.")

    def secret_for(self, fingerprint: bytes, *, retired: bool) -> str | None:
        keys = filter(None, self._candidates(retired))
        return next((key for key in keys if Vault(key).fingerprint == fingerprint), None)

    def prepare(self, old: Vault) -> Vault:
        """Return the key to rotate to. It is saved on disk before any data depends on it."""
        self.settle(old)
        if configured := self._settings.next_encryption_key:
            if (new := Vault(configured.get_secret_value().strip())).fingerprint == old.fingerprint:
                raise SetupError("The data is encrypted with LINTEL_NEXT_ENCRYPTION_KEY already.")
            return new
        if self._settings.encryption_key:
            raise SetupError("Set LINTEL_NEXT_ENCRYPTION_KEY to the new key, on every server.")
        _write_durably(self._retired / f"{old.fingerprint.hex()[:12]}.key", read_key(self.file))
        _write_durably(self._next_file, secret := secrets.token_urlsafe(32))
        return Vault(secret)

    def settle(self, vault: Vault) -> None:
        """Finish a rotation that the database has committed."""
        next_key = _read_key_if_exists(self._next_file)
        if next_key and Vault(next_key).fingerprint == vault.fingerprint:
            self._next_file.replace(self.file)
            _fsync(self.file.parent)

    def _current_key(self) -> str | None:
        if configured := self._settings.encryption_key:
            return configured.get_secret_value().strip()
        return _read_key_if_exists(self.file)

    def _candidates(self, retired: bool) -> Iterator[str | None]:
        if configured := self._settings.next_encryption_key:
            yield configured.get_secret_value().strip()
        # Read this file before `self.file`, because a rotation renames it to `self.file`.
        yield _read_key_if_exists(self._next_file)
        yield self._current_key()
        yield from map(read_key, self._retired.glob("*.key") if retired else ())


def read_key(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace").strip()


def _read_key_if_exists(file: Path) -> str | None:
    try:
        return read_key(file)
    except FileNotFoundError:
        return None


def _write_durably(file: Path, secret: str) -> None:
    """Flush the key to disk before it is used. If it is lost, all enrolled data is lost."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(".part")
    draft.touch(mode=0o600)
    draft.write_text(secret + "\n")
    put_in_place(draft, file)


def put_in_place(draft: Path, file: Path) -> None:
    _fsync(draft)
    draft.replace(file)
    _fsync(file.parent)


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
