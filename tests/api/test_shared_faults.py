"""What strangers have in common, but is not part of them, never lets them in."""

import numpy as np
import pytest
import skimage.data

from app.biometrics.region import Modality
from scripts.training import patterns
from scripts.trials.cameras import changed
from scripts.trials.ink import MOTIFS, SIZES, inked
from tests.client import problem
from tests.photos import encode, face, hand, masked, palm


def outcome(client, **photos):
    """Who was matched, or the decision, or why the photo was refused."""
    body = client.send("/v1/identify", **photos).json()
    return (
        body["person"]["external_id"]
        if body.get("person")
        else body.get("decision") or body["code"]
    )


def refusals(client, field, photo, cropped=False):
    """At enrolment, at a door, and from the check."""
    form = {field: [photo], "cropped": cropped}
    enrolment = client.samples(client.add("refused").json()["id"], **form)
    assert (problem(enrolment)[0], enrolment.json()["field"]) == (422, field)
    door = client.door(everyone=True, cropped=cropped)[1]
    checked = client.send("/v1/check", **form).json()["advice"]["code"]
    return {enrolment.json()["code"], door.access(**form), checked}


def test_a_face_at_any_angle_matches_its_upright_enrolment_and_nobody_else(client):
    client.enrol("e0", periocular=[face(0)])
    for degrees in range(15, 360, 15):
        photos = (changed(face(person, 1), f"turned {degrees}°") for person in (0, 1))
        assert [outcome(client, periocular=[photo]) for photo in photos] == ["e0", "no_match"]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_people_who_enrol_at_a_turned_camera_stay_apart_even_in_a_mask(client, degrees):
    for person in (0, 1):
        client.enrol(f"e{person}", periocular=[changed(face(person), f"turned {degrees}°")])
    for person in (0, 1):
        assert outcome(client, periocular=[face(person, 1)]) == f"e{person}"
    covered = changed(masked(face(0, 2), 0), f"turned {degrees}°")
    assert outcome(client, periocular=[covered]) == "e0"


@pytest.mark.parametrize("change", ["watermark", "raindrops", "moire"])
def test_a_distorted_face_is_refused_everywhere(client, change):
    assert refusals(client, "periocular", changed(face(0), change)) == {"eyes_distorted"}


@pytest.mark.parametrize("change", ["grey", "fog", "barrel", "denoised"])
def test_a_harmless_fault_still_matches(client, change):
    client.enrol("e0", periocular=[changed(face(0), change)])
    shown = (changed(face(person, 1), change) for person in (0, 1))
    assert [outcome(client, periocular=[photo]) for photo in shown] == ["e0", "no_match"]


@pytest.mark.parametrize("colour", ["brown", "blue", "black", "white"])
def test_shared_ink_adds_nothing_to_strangers_scores(client, locate, colour):
    pipeline, rng = client.pipeline(Modality.PALM), np.random.default_rng(0)

    def highest_score(palms):
        regions = [locate(encode(photo), Modality.PALM, cropped=True) for photo in palms]
        first, *others = pipeline.describe(regions)
        return pipeline.compare_each(first, others).max()

    bare = [palm(person) for person in range(4)]
    limit = highest_score(bare) + 0.04  # one pair's score varies by this much between photos
    for motif, size in zip(MOTIFS * 2, (*SIZES, 0.6, 0.9), strict=True):
        marked = [inked(photo, None, motif, colour, size, rng) for photo in bare]
        assert highest_score(marked) < limit


def test_ink_that_is_too_faint_to_be_found_lets_no_stranger_in(client):
    rng = np.random.default_rng(0)
    for number, motif in enumerate(MOTIFS):
        first, *others = (
            inked(palm(4 * number + person), None, motif, "faded henna", 0.9, rng)
            for person in range(4)
        )
        client.enrol(motif, palm=[first], cropped=True)
        assert {outcome(client, palm=[photo], cropped=True) for photo in others} == {"no_match"}


def test_a_small_mark_still_matches_and_a_large_one_is_refused(client, locate):
    def stamped(person, shot, size):
        photo = hand(person, shot)
        outline = locate(encode(photo), Modality.PALM, cropped=False).outline
        return inked(photo, outline, "rings", "brown", size, np.random.default_rng(shot))

    client.enrol("bare", palm=[hand(1)])
    client.enrol("stamped", palm=[stamped(2, 0, 0.3)])
    shown = stamped(1, 1, 0.3), hand(2, 1), stamped(3, 1, 0.3)
    assert [outcome(client, palm=[photo]) for photo in shown] == ["bare", "stamped", "no_match"]
    assert refusals(client, "palm", stamped(1, 2, 0.9)) == {"palm_marked"}


def test_surfaces_do_not_enrol_as_palms(client):
    person, rng = client.add("e1").json()["id"], np.random.default_rng(1)
    generated = [make(rng, 128) for make in (patterns.wood, patterns.bricks) * 5]
    surfaces = [(1 + 0.15 * grain[..., None]) * (170, 120, 80) for grain in generated]
    surfaces += [photo()[:180, :180] for photo in (skimage.data.brick, skimage.data.grass)]
    for surface in surfaces:
        photo = surface.clip(0, 255).astype(np.uint8)
        assert problem(client.samples(person, palm=[photo], cropped=True))[0] == 422
    assert client.sql("TABLE samples") == []
