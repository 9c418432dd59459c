"""Filling a throwaway site with synthetic people."""

from io import BytesIO
from pathlib import Path
from uuid import uuid4

from PIL import Image

from app.biometrics.region import Modality
from app.evaluation.synthetic import hand
from app.services import doors, enrolment, keys, overview, people
from app.services.callers import SHELL, Mode
from app.services.models import Models, Photo
from app.services.recognition import Attempt, recognise

PEOPLE, STAFF = 8, 6  # the others are in no group, so the door turns them away


def furnish(models: Models, photos: Path) -> str:
    """Enrol the people, send some to a door, and write fresh photos. Return the door's key."""
    site = models.site
    with site.action() as action:
        overview.change_policy(action, time_zone="UTC")
        door, key = doors.create(action, name="Demo door", mode=Mode.IDENTIFY)
        staff = doors.create_group(action, name="Demo staff", doors=[door.id])
        ids = [
            people.create(
                action,
                external_id=f"synthetic-{number}",
                name=f"Synthetic person {number}",
                consent_method="not needed: generated",
                groups=[staff.id] if number <= STAFF else [],
            ).id
            for number in range(1, PEOPLE + 1)
        ]
    for number, person_id in enumerate(ids, 1):
        enrolment.enrol(
            models, SHELL, person_id, [_photo(number, 0)], [uuid4()], hand=None, override=False
        )
    photos.mkdir(parents=True, exist_ok=True)
    for number in range(1, PEOPLE + 3):
        recognise(models, keys.authenticate(site, key), Attempt([_photo(number, 1)]))
        name = f"synthetic-{'person' if number <= PEOPLE else 'stranger'}-{number}"
        for shot in (2, 3):
            (photos / f"{name}-{'ab'[shot - 2]}.jpg").write_bytes(_photo(number, shot).data)
    return key


def _photo(person: int, shot: int) -> Photo:
    file = BytesIO()
    Image.fromarray(hand(person, shot)).save(file, "JPEG", quality=90)
    return Photo(Modality.PALM, file.getvalue())
