"""What the site's key protects: it encrypts regions and line fields, and rotates vectors."""

import hashlib
import os
from functools import lru_cache

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from scipy.fft import dct, idct

from app.biometrics.image import Floats
from app.errors import SetupError

FORMAT = b"\x01"  # then the nonce, then AES-256-GCM's ciphertext and tag
NONCE_BYTES = 12
ROTATION_ROUNDS = 3
MAX_MATRIX_SIDE = 512  # up to this, one product is quicker than the rounds that it stands for


class Vault:
    def __init__(self, secret: str) -> None:
        def derive(purpose: str) -> bytes:
            return HKDF(SHA256(), 32, None, f"lintel {purpose}".encode()).derive(secret.encode())

        self.fingerprint = derive("fingerprint")
        self._cipher = AESGCM(derive("encryption"))
        self._rotation_seed = derive("rotation")

    def encrypt(self, plain: bytes, context: str) -> bytes:
        """The result opens only for the same `context`, so it cannot be moved to another row."""
        nonce = os.urandom(NONCE_BYTES)
        return FORMAT + nonce + self._cipher.encrypt(nonce, plain, FORMAT + context.encode())

    def decrypt(self, sealed: bytes, context: str) -> bytes:
        nonce, rest = sealed[1 : 1 + NONCE_BYTES], sealed[1 + NONCE_BYTES :]
        try:
            return self._cipher.decrypt(nonce, rest, sealed[:1] + context.encode())
        except (InvalidTag, ValueError) as error:
            raise SetupError(
                f"The stored {context} was altered. Restore it, or erase it."
            ) from error

    def rotate(self, vectors: Floats) -> Floats:
        """An orthogonal map of the last axis: it keeps every angle and distance."""
        if (size := vectors.shape[-1]) <= MAX_MATRIX_SIDE:
            return np.asarray(vectors @ _matrices(self._rotation_seed, size)[0])
        return _rotated(vectors, self._rotation_seed)

    def unrotate(self, vectors: Floats) -> Floats:
        if (size := vectors.shape[-1]) <= MAX_MATRIX_SIDE:
            return np.asarray(vectors @ _matrices(self._rotation_seed, size)[1])
        for signs, _, back in reversed(_shuffles(self._rotation_seed, size)):
            vectors = idct(vectors, norm="ortho").take(back, -1) * signs
        return vectors


def _rotated(vectors: Floats, seed: bytes) -> Floats:
    for signs, order, _ in _shuffles(seed, vectors.shape[-1]):
        vectors = dct((vectors * signs).take(order, -1), norm="ortho")
    return vectors


@lru_cache(maxsize=8)
def _matrices(seed: bytes, size: int) -> tuple[Floats, Floats]:
    """There, and back."""
    there = _rotated(np.eye(size, dtype=np.float32), seed)
    return there, there.T.copy()


@lru_cache(maxsize=16)
def _shuffles(seed: bytes, size: int) -> list[tuple[Floats, np.ndarray, np.ndarray]]:
    """Drawn from SHAKE, whose output no library upgrade can change."""
    stream = hashlib.shake_256(seed + size.to_bytes(4)).digest(ROTATION_ROUNDS * size * 8)
    draws = np.frombuffer(stream, "<u8").reshape(ROTATION_ROUNDS, size)
    signs, orders = (draws % 2).astype(np.float32) * 2 - 1, (draws // 2).argsort(kind="stable")
    return list(zip(signs, orders, orders.argsort(), strict=True))
