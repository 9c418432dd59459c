from collections import Counter

import pytest

from app.errors import LintelError
from app.evaluation.labels import read_labels
from app.evaluation.protocol import read_protocol


def folder_of(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def counts(shots):
    return dict(Counter(shot.person for shot in shots))


def test_stray_files_are_ignored_and_suffixes_may_be_upper_case(tmp_path):
    photos = ["a/1.JPG", "a/day 2/2.Png", "b/1.jpeg", "b/2.HEIC", "single/1.bmp"]
    strays = [".DS_Store", "a/Thumbs.db", "a/._1.JPG", "__MACOSX/a/._1.JPG", "c/notes.txt"]
    protocol = read_protocol(folder_of(tmp_path, *photos, *strays, "b/@eaDir/1.jpg"))
    assert counts(protocol.gallery) == {"a": 1, "b": 1, "single": 1}
    assert counts(protocol.probes) == {"a": 1, "b": 1}


def test_the_seed_decides_the_split(tmp_path):
    folder_of(tmp_path, *(f"{person}/{shot}.jpg" for person in "ab" for shot in range(10)))
    assert read_protocol(tmp_path, 1) == read_protocol(tmp_path, 1) != read_protocol(tmp_path, 2)
    assert counts(read_protocol(tmp_path).gallery) == {"a": 3, "b": 3}


def test_a_given_split_is_kept_and_training_photos_are_left_out(tmp_path):
    names = [
        "Gallery/a/1.jpg",
        "Gallery/b/1.jpg",
        "probe/a/2.jpg",
        "probe/x/1.jpg",
        "train/t/1.jpg",
    ]
    protocol = read_protocol(folder_of(tmp_path, *names))
    assert (protocol.people, counts(protocol.probes)) == (["a", "b"], {"a": 1, "x": 1})


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "No photos"),
        (["1.jpg", "2.jpg"], "<person>"),
        (["a/1.jpg", "a/2.jpg"], "only one person"),
        (["a/1.jpg", "b/1.jpg"], "another to present"),
        (["gallery/a/1.jpg"], "both gallery/ and probe/"),
    ],
)
def test_a_folder_that_cannot_be_measured_says_why(tmp_path, names, cause):
    with pytest.raises(LintelError, match=cause):
        read_protocol(folder_of(tmp_path, *names))


@pytest.mark.parametrize(
    "text",
    [
        "Eyeglasses,File\n0,A_B_0001.jpg\n1,A_B_0002.jpg\nNaN,A_B_0003.jpg",
        "image_id,Male,Eyeglasses\nA_B_0001.jpg,1,-1\nA_B_0002.jpg,1,1\n",
        "\ufeffphoto; eyeglasses\r\nA_B_0001.JPG ;No\r\n\r\nA_B_0002;0,5\r\nunknown;\r\n;\r\n",
        "# LFW Attributes\n#\tperson\timagenum\tEyeglasses\nA B\t1\t-1.5\nA B\t2\t0.2\n",
    ],
)
def test_labels_are_read_as_published_and_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "labels").write_bytes(text.encode())
    assert read_labels(tmp_path / "labels", "Eyeglasses") == {"A_B_0001": False, "A_B_0002": True}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"photo,Female\na,1", "no column named Male"),
        (b"photo,Male\na,perhaps", "Male of a"),
        ("photo,Male".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_labels_say_why(tmp_path, data, cause):
    (tmp_path / "labels").write_bytes(data)
    with pytest.raises(LintelError, match=cause):
        read_labels(tmp_path / "labels", "Male")
