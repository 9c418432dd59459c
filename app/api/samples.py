"""A person's samples."""

import hashlib
from datetime import datetime
from typing import Annotated
from uuid import UUID

from fastapi import File, Response
from pydantic import BaseModel, Field

from app.api.fields import CreatedIds, FromRow, Photos
from app.api.guard import CurrentCaller, CurrentSite, also_for, guarded_router
from app.api.problems import documented
from app.biometrics.region import Modality
from app.services.callers import Role
from app.services.gallery import service as gallery
from app.services.gallery.errors import DuplicateBiometric, InconsistentSample
from app.services.gallery.schemas import Hand

router = guarded_router("people", "/v1/people/{person_id}/samples")
ENROLLERS = also_for(Role.ENROLLER)


class NewSamples(Photos):
    hand: Hand | None = Field(default=None, description="Which hand the palm photos show.")
    override: bool = Field(
        default=False, description="Accept a duplicate or inconsistent sample. Only for admins."
    )


class Sample(FromRow):
    id: UUID
    modality: Modality
    hand: Hand | None
    created_at: datetime


class Samples(BaseModel):
    samples: list[Sample]


@router.post("", status_code=201, responses=documented(404, 409), openapi_extra=ENROLLERS)
def add_samples(
    site: CurrentSite,
    caller: CurrentCaller,
    ids: CreatedIds,
    person_id: UUID,
    form: Annotated[NewSamples, File()],
) -> Samples:
    """Enrol all of the photos, or none of them."""
    photos = form.photos()
    # Different photos get different ids, even if the Idempotency-Key was used before.
    digests = [hashlib.sha256(photo.data).hexdigest() for photo in photos]
    sample_ids = [ids.of(person_id, digests, number) for number in range(len(photos))]
    try:
        added = gallery.enrol(
            site, caller, person_id, photos, sample_ids, hand=form.hand, override=form.override
        )
    except (DuplicateBiometric, InconsistentSample) as conflict:  # only this call has `override`
        conflict.detail += (
            " If the photo is correct, an admin can send it again with `override=true`."
        )
        raise
    return Samples(samples=[Sample.model_validate(row) for row in added])


@router.get(
    "/{sample_id}/image",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}, **documented(404)},
    openapi_extra=ENROLLERS,
)
def get_sample_image(site: CurrentSite, person_id: UUID, sample_id: UUID) -> Response:
    """The stored region of the sample, as a JPEG."""
    return Response(gallery.sample_image(site, person_id, sample_id), media_type="image/jpeg")


@router.delete("/{sample_id}", status_code=204, responses=documented(404), openapi_extra=ENROLLERS)
def erase_sample(
    site: CurrentSite, caller: CurrentCaller, person_id: UUID, sample_id: UUID
) -> None:
    with site.transaction(caller, lock_gallery=True) as transaction:
        gallery.erase_sample(transaction, person_id, sample_id)
