"""Using the site's key to encrypt regions and line fields, and to rotate vectors."""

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

FORMAT = b"\x01"  # the first byte; the nonce and the AES-256-GCM ciphertext and tag follow it
NONCE_BYTES = 12
ROTATION_ROUNDS = 3
MAX_MATRIX_SIDE = 512  # up to this size, one matrix product is faster than running the rounds


class Vault:
    def __init__(self, secret: str) -> None:
        def derive(purpose: str) -> bytes:
            return HKDF(SHA256(), 32, None, f"lintel {purpose}".encode()).derive(secret.encode())

        self.fingerprint = derive("fingerprint")
        self._cipher = AESGCM(derive("encryption"))
        self._rotation_seed = derive("rotation")

    def encrypt(self, plaintext: bytes, context: str) -> bytes:
        """Decryption needs the same `context`, so the result cannot be moved to another row."""
        nonce = os.urandom(NONCE_BYTES)
        return FORMAT + nonce + self._cipher.encrypt(nonce, plaintext, FORMAT + context.encode())

    def decrypt(self, ciphertext: bytes, context: str) -> bytes:
        nonce, rest = ciphertext[1 : 1 + NONCE_BYTES], ciphertext[1 + NONCE_BYTES :]
        try:
            return self._cipher.decrypt(nonce, rest, ciphertext[:1] + context.encode())
        except (InvalidTag, ValueError) as error:
            raise SetupError(
                f"The stored {context} was altered. Restore it, or erase it."
            ) from error

    def rotate(self, vectors: Floats) -> Floats:
        """An orthogonal map of the last axis: it keeps every angle and distance."""
        if (size := vectors.shape[-1]) <= MAX_MATRIX_SIDE:
            return np.asarray(vectors @ _rotation_matrices(self._rotation_seed, size)[0])
        return _rotate_in_rounds(vectors, self._rotation_seed)

    def unrotate(self, vectors: Floats) -> Floats:
        if (size := vectors.shape[-1]) <= MAX_MATRIX_SIDE:
            return np.asarray(vectors @ _rotation_matrices(self._rotation_seed, size)[1])
        for signs, _, inverse_order in reversed(_round_parameters(self._rotation_seed, size)):
            vectors = idct(vectors, norm="ortho").take(inverse_order, -1) * signs
        return vectors


def _rotate_in_rounds(vectors: Floats, seed: bytes) -> Floats:
    for signs, order, _ in _round_parameters(seed, vectors.shape[-1]):
        vectors = dct((vectors * signs).take(order, -1), norm="ortho")
    return vectors


@lru_cache(maxsize=8)
def _rotation_matrices(seed: bytes, size: int) -> tuple[Floats, Floats]:
    """The rotation matrix and its inverse."""
    rotation = _rotate_in_rounds(np.eye(size, dtype=np.float32), seed)
    return rotation, rotation.T.copy()


@lru_cache(maxsize=16)
def _round_parameters(seed: bytes, size: int) -> list[tuple[Floats, np.ndarray, np.ndarray]]:
    """Return the signs, the permutation and the inverse permutation of each round.

    They come from SHAKE, so a library upgrade cannot change them.
    """
    stream = hashlib.shake_256(seed + size.to_bytes(4)).digest(ROTATION_ROUNDS * size * 8)
    draws = np.frombuffer(stream, "<u8").reshape(ROTATION_ROUNDS, size)
    signs, orders = (draws % 2).astype(np.float32) * 2 - 1, (draws // 2).argsort(kind="stable")
    return list(zip(signs, orders, orders.argsort(), strict=True))
