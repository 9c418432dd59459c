from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from app.biometrics.image import decode
from app.biometrics.mediapipe.network import Network
from app.biometrics.palm.hand import FINGERTIPS, PALM_POINTS, HandFinder
from app.biometrics.palm.locate import locate_palm
from app.biometrics.palm.parameters import HAND_DETECTION
from app.biometrics.periocular.band import cut_band
from app.biometrics.periocular.eyes import Eyes
from app.biometrics.periocular.parameters import FACE_DETECTION
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality
from app.settings import Settings
from tests.photos import EYES, encode, face, hand, masked, palm, strip

PALM, EYE = Modality.PALM, Modality.PERIOCULAR
NO_QUICK_PASS = replace(HAND_DETECTION, quick_min_size=1)
NEVER_FRONTAL = replace(FACE_DETECTION, max_frontal_nose_offset=-1)
BLANK = np.full((200, 200, 3), 128, np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)


REFUSALS = [
    ("unreadable_image", PALM, False, lambda: b"not a photo"),
    ("unreadable_image", PALM, False, lambda: encode(hand(1))[:9000]),
    ("too_many_pixels", PALM, False, lambda: encode(Image.new("1", (12000, 12000)), "PNG")),
    ("too_small", PALM, False, lambda: BLANK[:1, :1]),
    ("too_small", PALM, True, lambda: palm(1)[:40, :40]),
    (
        "too_small",
        PALM,
        False,
        lambda: cv2.resize(hand(1), (160, 160), interpolation=cv2.INTER_AREA),
    ),
    (
        "too_small",
        EYE,
        False,
        lambda: cv2.resize(face(0), (100, 100), interpolation=cv2.INTER_AREA),
    ),
    ("no_hand", PALM, False, lambda: face(0)),
    ("no_face", EYE, False, lambda: hand(1)),
    ("no_face", EYE, False, lambda: BLANK),
    ("not_cropped", PALM, True, lambda: hand(1)),
    ("out_of_frame", PALM, False, lambda: hand(1)[:420]),
    ("no_palm", PALM, True, lambda: BLANK),
    ("no_eyes", EYE, True, lambda: BLANK),
    ("no_eyes", EYE, True, lambda: NOISE),
    ("no_eyes", EYE, True, lambda: palm(1)),
    ("too_noisy", PALM, True, lambda: NOISE),
    ("several_faces", EYE, False, lambda: np.hstack([face(0), face(0, 1)])),
    ("several_hands", PALM, False, lambda: np.hstack([hand(1)[:, 120:-80], hand(2)[:, 120:-80]])),
    ("too_dark", PALM, True, lambda: palm(1) // 20),
    ("too_dark", EYE, False, lambda: face(0) // 30),
    ("too_bright", PALM, True, lambda: cv2.convertScaleAbs(palm(1), alpha=2.5)),
    ("too_blurry", PALM, True, lambda: cv2.GaussianBlur(palm(1), (0, 0), 4)),
    ("too_blurry", EYE, False, lambda: cv2.GaussianBlur(face(0), (0, 0), 7)),
]


@pytest.mark.parametrize(("code", "modality", "cropped", "make"), REFUSALS)
def test_an_unusable_photo_is_refused_with_its_cause(locate, code, modality, cropped, make):
    photo = make()
    with pytest.raises(UnusablePhoto) as refusal:
        locate(photo if isinstance(photo, bytes) else encode(photo), modality, cropped=cropped)
    assert refusal.value.code == code


def test_a_large_ready_cut_palm_is_not_taken_for_a_whole_hand(locate):
    assert locate(encode(cv2.resize(palm(1), (600, 600))), PALM, cropped=True).unit == 256


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("back_of_hand", lambda seen: replace(seen, right=1 - seen.right)),
        ("hand_closed", lambda seen: replace(seen, landmarks=curled(seen.landmarks))),
    ],
)
def test_a_hand_that_does_not_show_its_palm_is_refused(code, change):
    seen = HandFinder(Settings().model_dir)(hand(1))
    with pytest.raises(UnusablePhoto) as refusal:
        locate_palm(lambda _: change(seen), hand(1), cropped=False)
    assert refusal.value.code == code


def curled(landmarks):
    landmarks = landmarks.copy()
    landmarks[FINGERTIPS] = landmarks[PALM_POINTS].mean(0)
    return landmarks


@pytest.mark.parametrize(
    ("modality", "photo", "switch"),
    [
        (PALM, hand(1), ("app.biometrics.palm.hand.HAND_DETECTION", NO_QUICK_PASS)),
        (EYE, face(0), ("app.biometrics.periocular.face.FACE_DETECTION", NEVER_FRONTAL)),
    ],
)
def test_a_clear_photo_takes_less_looking_and_gives_much_the_same_region(
    locate, monkeypatch, modality, photo, switch
):
    runs, run = [], Network.run
    monkeypatch.setattr(Network, "run", lambda *both: runs.append(both[0].side) or run(*both))
    quick, looks = locate(encode(photo), modality, cropped=False).outline, len(runs)
    monkeypatch.setattr(*switch)
    thorough = locate(encode(photo), modality, cropped=False).outline
    assert looks < len(runs) - looks
    assert np.abs(quick - thorough).max() < 0.1 * np.ptp(thorough)


def test_a_small_bystander_is_ignored(locate):
    scene = np.pad(face(0), ((0, 0), (200, 200), (0, 0)), constant_values=128)
    scene[:200, :200] = cv2.resize(face(1), (200, 200))
    alone, accompanied = (locate(encode(photo), EYE, cropped=False) for photo in (face(0), scene))
    assert accompanied.unit == pytest.approx(alone.unit, rel=0.05)


@pytest.mark.parametrize(
    ("columns", "shown"), [(slice(None), [0, 1]), (slice(105), [0]), (slice(105, None), [1])]
)
def test_a_ready_cut_region_is_known_as_both_eyes_or_as_which_one(locate, columns, shown):
    region = locate(encode(strip(0)[:, columns]), EYE, cropped=True)
    assert Eyes(region.landmarks, region.unit).shown == shown


def test_nothing_under_a_mask_reaches_the_patches():
    x, y = EYES[0]
    eyes = Eyes(np.array([[x + offset, y] for offset in (-62, -24, 24, 62)], np.float32), 86)
    bare, covered = (cut_band(photo, eyes).eye_patches for photo in (face(0), masked(face(0), 0)))
    assert (bare == covered).all()


def with_orientation(orientation):
    undo = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
    undo |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}
    exif = Image.Exif()
    exif[0x0112] = orientation
    return lambda image: encode(image.transpose(Image.Transpose[undo[orientation]]), exif=exif)


SAVED_FORMS = {
    **{f"orientation {number}": with_orientation(number) for number in range(2, 9)},
    **{
        kind: lambda image, kind=kind: encode(image, kind)
        for kind in ("WEBP", "HEIF", "AVIF", "BMP")
    },
    "TIFF": lambda image: encode(image, "TIFF", quality=None),
    "progressive": lambda image: encode(image, progressive=True),
    "CMYK": lambda image: encode(image.convert("CMYK")),
    "multi-picture": lambda image: encode(
        image, "MPO", save_all=True, append_images=[image.rotate(90)]
    ),
    "motion video appended": lambda image: encode(image) + b"\0\0\0\x18ftypmp42" + bytes(5000),
    "alpha": lambda image: encode(image.convert("RGBA"), "PNG"),
    "palette": lambda image: encode(image.quantize(), "PNG"),
    "16-bit grey": lambda image: encode(np.asarray(image.convert("L")) * np.uint16(257), "PNG"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_photo_decodes_the_same_however_it_was_saved(form):
    original = Image.fromarray(face(0)[100:300, 130:390])
    decoded = Image.fromarray(decode(SAVED_FORMS[form](original)))
    levels = [np.asarray(image.convert("L"), float) for image in (original, decoded)]
    assert decoded.mode == "RGB"
    assert np.abs(levels[0] - levels[1]).mean() < 3
