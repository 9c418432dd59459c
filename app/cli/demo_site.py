"""Fill a temporary site with synthetic people."""

from io import BytesIO
from pathlib import Path
from uuid import uuid4

from PIL import Image

from app.biometrics.region import Modality
from app.evaluation.synthetic import hand
from app.runtime.photos import Photo
from app.services.access import service as access
from app.services.access.schemas import DoorMode, LivenessMode
from app.services.auth import service as auth
from app.services.callers import SYSTEM
from app.services.gallery import service as gallery
from app.services.operations import service as operations
from app.services.people import service as people
from app.services.recognition.schemas import RecognitionRequest
from app.services.recognition.service import recognise
from app.services.site import Site

PEOPLE, STAFF = 8, 6  # the others are in no group, so the door denies them access


def populate(site: Site, photos: Path) -> str:
    """Enrol the people, send some to a door, and write fresh photos. Return the door's key."""
    with site.transaction() as transaction:
        operations.update_settings(transaction, time_zone="UTC")
        # The demo's people exist only as pictures.
        door, key = access.create_door(
            transaction, name="Demo door", mode=DoorMode.IDENTIFY, liveness=LivenessMode.OFF
        )
        staff = access.create_group(transaction, name="Demo staff", doors=[door.id])
        ids = [
            people.create_person(
                transaction,
                external_id=f"synthetic-{number}",
                name=f"Synthetic person {number}",
                consent_method="not needed: generated",
                groups=[staff.id] if number <= STAFF else [],
            ).id
            for number in range(1, PEOPLE + 1)
        ]
    for number, person_id in enumerate(ids, 1):
        gallery.enrol(
            site, SYSTEM, person_id, [_photo(number, 0)], [uuid4()], hand=None, override=False
        )
    photos.mkdir(parents=True, exist_ok=True)
    for number in range(1, PEOPLE + 3):
        recognise(site, auth.authenticate(site, key), RecognitionRequest([_photo(number, 1)]))
        name = f"synthetic-{'person' if number <= PEOPLE else 'stranger'}-{number}"
        for shot in (2, 3):
            (photos / f"{name}-{'ab'[shot - 2]}.jpg").write_bytes(_photo(number, shot).data)
    return key


def _photo(person: int, shot: int) -> Photo:
    file = BytesIO()
    Image.fromarray(hand(person, shot)).save(file, "JPEG", quality=90)
    return Photo(Modality.PALM, file.getvalue())
