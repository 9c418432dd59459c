import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import SetupError
from app.store.vault import Vault

VAULT, OTHER = Vault("one site's secret"), Vault("another site's secret")


@given(st.binary(max_size=200), st.integers(0, 28))
def test_an_encrypted_value_opens_only_whole_in_its_context_with_its_key(plain, position):
    sealed = VAULT.encrypt(plain, "here")
    assert VAULT.decrypt(sealed, "here") == plain
    assert VAULT.encrypt(plain, "here") != sealed
    altered = bytearray(sealed)
    altered[position] ^= 1
    attempts = [(VAULT, sealed, "there"), (OTHER, sealed, "here"), (VAULT, bytes(altered), "here")]
    for vault, value, place in attempts:
        with pytest.raises(SetupError):
            vault.decrypt(value, place)


@given(st.integers(2, 3000))
def test_rotation_keeps_angles_and_can_be_undone(size):
    vectors = np.random.default_rng(size).normal(0, size**-0.5, (3, size)).astype(np.float32)
    rotated = VAULT.rotate(vectors)
    np.testing.assert_allclose(rotated @ rotated.T, vectors @ vectors.T, atol=1e-4)
    np.testing.assert_allclose(VAULT.unrotate(rotated), vectors, atol=1e-5)


def test_another_sites_vectors_are_unrelated():
    axes = np.eye(256, dtype=np.float32)
    assert np.abs((VAULT.rotate(axes) * OTHER.rotate(axes)).sum(1)).max() < 0.3


def test_the_stored_format_does_not_drift():
    assert VAULT.fingerprint.hex()[:16] == "2cebd3602ee763db"
    assert (
        VAULT.decrypt(
            bytes.fromhex("015e217b9d46f7649b5549e5d5589ce2d63ec2ca07882acbe5fe1d10aa2a3d"), "a"
        )
        == b"hi"
    )
    rotated = VAULT.rotate(np.arange(5, dtype=np.float32))
    np.testing.assert_allclose(rotated, [1.1129, -1.5489, -3.7641, -1.9424, 2.9019], atol=1e-3)
