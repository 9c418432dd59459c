import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.biometrics.image import decode
from app.biometrics.replay import PHOTO_HASH_BYTES, Thumbnail
from tests.photos import encode, face, hand, palm

KEY = b"a site's"
PHOTOS = {"hand": hand(1), "face": face(0), "other face": face(1), "ready-cut": palm(1)}


def is_copy(first, second):
    return Thumbnail.of(decode(second)).is_copy_of_any(
        Thumbnail.of(decode(first)).photo_hash(KEY), KEY
    )


@pytest.mark.parametrize("name", PHOTOS)
@given(st.sampled_from(["JPEG", "WEBP", "PNG"]), st.integers(40, 100))
def test_a_photo_that_was_saved_again_is_a_copy(name, kind, quality):
    first = encode(PHOTOS[name])
    assert is_copy(first, encode(decode(first), kind, quality=quality, method=0, compress_level=0))


@pytest.mark.parametrize("name", ["hand", "face"])
@pytest.mark.parametrize("scale", [0.5, 0.83, 1.5])
def test_a_resized_photo_is_a_copy(name, scale):
    side = round(scale * len(PHOTOS[name]))
    resized = cv2.resize(PHOTOS[name], (side, side), interpolation=cv2.INTER_AREA)
    assert is_copy(encode(PHOTOS[name]), encode(resized, quality=80))


@pytest.mark.parametrize("name", ["hand", "face", "other face"])
@pytest.mark.parametrize("move", [(1, 0), (0, 1), (-2, 1)])
def test_a_frame_in_which_the_subject_moved_a_pixel_is_no_copy(name, move):
    assert not is_copy(encode(PHOTOS[name]), encode(np.roll(PHOTOS[name], move, (0, 1))))


def test_a_mark_is_small_and_means_nothing_to_another_site():
    glimpse = Thumbnail.of(face(0))
    assert len(glimpse.photo_hash(KEY)) == PHOTO_HASH_BYTES == 256
    assert not glimpse.is_copy_of_any(glimpse.photo_hash(b"another's"), KEY)
    assert not glimpse.is_copy_of_any(b"", KEY)
