"""What passes from one frame of an attempt to the next, by way of the database."""

import pickle
from dataclasses import dataclass
from importlib.metadata import version
from uuid import UUID

from app.biometrics.liveness.attempt import Attempt
from app.errors import SetupError
from app.runtime.models import GalleryStates
from app.services.recognition.errors import AttemptNotFound
from app.services.recognition.schemas import Claim
from app.store.keys import DoorState
from app.store.vault import Vault

RELEASE = version("lintel-biometrics")


@dataclass(frozen=True)
class Progress:
    attempt: Attempt
    claim: Claim | None
    is_excused: bool


def encrypt_progress(
    vault: Vault, progress: Progress, attempt_id: UUID, door: DoorState, states: GalleryStates
) -> bytes:
    return vault.encrypt(pickle.dumps(progress), _context(attempt_id, door, states))


def decrypt_progress(
    vault: Vault, encrypted: bytes, attempt_id: UUID, door: DoorState, states: GalleryStates
) -> Progress:
    """Only a holder of the site's key can have written it, so it is safe to unpickle."""
    try:
        progress: Progress = pickle.loads(
            vault.decrypt(encrypted, _context(attempt_id, door, states))
        )
    except SetupError as error:
        raise AttemptNotFound from error
    return progress


def template_versions(states: GalleryStates) -> list[str]:
    return sorted(state.version for state in states.values())


def _context(attempt_id: UUID, door: DoorState, states: GalleryStates) -> str:
    """An attempt ends if any of this changes while it is open, or if the key does."""
    rules = door.mode, door.liveness, door.cropped, door.mirrored
    return f"attempt {attempt_id} {RELEASE} {rules} {template_versions(states)}"
