"""Photos as people save and send them."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from app.biometrics.image import decode
from app.biometrics.refusals import UnusablePhoto
from tests.biometrics.test_locator import REFUSALS, SAVED_FORMS
from tests.client import problem
from tests.photos import encode, face, hand

SUBJECTS = {"palm": hand, "periocular": face}
CLOSE_UPS = {"palm": np.s_[95:530, 175:515], "periocular": np.s_[110:340, 165:350]}
FORMS = SAVED_FORMS | {
    "grey": lambda image: encode(image.convert("L"), "PNG"),
    "48 megapixels": lambda image: encode(image.resize((6930, 6930), Image.Resampling.BILINEAR)),
}


@pytest.mark.parametrize("modality", SUBJECTS)
def test_the_same_person_is_recognised_in_every_form(client, modality):
    make = SUBJECTS[modality]
    for person in (0, 1):
        client.enrol(f"e{person}", **{modality: [make(person)]})
    image = Image.fromarray(make(0, 1))
    files = {form: ("photo.jpg", save(image)) for form, save in FORMS.items()} | {
        "close-up": ("photo.jpg", encode(make(0, 1)[CLOSE_UPS[modality]])),
        "wrong name and type": ("photo.txt", encode(image, "PNG"), "image/jpeg"),
        "no type": ("blob", encode(image), "application/octet-stream"),
        "empty name": ("", encode(image)),
        "no name": (None, encode(image), "image/jpeg"),
    }
    answers = {
        form: client.http.post("/v1/identify", files={modality: file}).json()
        for form, file in files.items()
    }
    assert {
        form: answer for form, answer in answers.items() if answer.get("decision") != "match"
    } == {}
    assert {answer["person"]["external_id"] for answer in answers.values()} == {"e0"}


def test_bad_photos_are_refused_with_their_cause_and_store_nothing(client):
    huge = BytesIO()
    Image.new("1", (30_000, 30_000)).save(huge, "PNG", compress_level=1)
    more = [
        ("too_many_pixels", "palm", False, huge.getvalue),
        ("unreadable_image", "palm", False, bytes),
    ]
    person = client.add("e1").json()["id"]
    for code, modality, cropped, make in REFUSALS + more:
        refused = client.samples(person, **{modality: [make()]}, cropped=cropped)
        assert problem(refused) == (422, code)
    assert client.sql("TABLE samples") == client.sql("TABLE marks") == []


SMALL = {form: save(Image.fromarray(face(0)[:48, :64])) for form, save in SAVED_FORMS.items()}


@settings(max_examples=400, suppress_health_check=[HealthCheck.too_slow])
@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(sorted(SMALL)),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=6),
)
def test_a_damaged_file_is_decoded_or_refused_and_never_crashes(form, damage):
    data = bytearray(SMALL[form])
    for place, value in damage:
        data[place % len(data)] = value
    try:
        shape = decode(bytes(data)).shape
    except UnusablePhoto:
        return
    assert shape[2] == 3
