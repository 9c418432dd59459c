"""The door page's only endpoint. Unusable photos are normal here, so they are not errors."""

from typing import Annotated

from fastapi import File, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from app.api.fields import Photos
from app.api.guard import ROLES, CurrentCaller, guarded_router
from app.api.recognition import Advice, Verification, recognise_in_thread, response_fields
from app.biometrics.refusals import UnusablePhoto
from app.runtime.rate_limit import TooManyAttempts
from app.services.access.schemas import DoorMode
from app.services.callers import Role
from app.services.recognition.schemas import Claim, RecognitionRequest
from app.services.recognition.service import record_heartbeat
from app.text import Text

router = guarded_router("console", "/console")


class ReaderForm(Photos):
    badge: Text | None = None


class Reading(BaseModel):
    door: str
    mode: DoorMode
    outcome: Verification | None = None
    advice: Advice | None = None
    wait_s: int | None = None


@router.post("/door", openapi_extra={ROLES: [Role.DOOR]})
async def read(
    request: Request, caller: CurrentCaller, form: Annotated[ReaderForm, File()]
) -> Reading:
    """Recognise the person in the photos. With no photo, only record the door's heartbeat."""
    assert caller.door
    reading = Reading(door=caller.door.name, mode=DoorMode(caller.door.mode))
    if not (photos := form.photos(at_least_one=False)):
        await run_in_threadpool(record_heartbeat, request.app.state.site, caller)
        return reading
    claim = Claim(badge=form.badge) if form.badge else None
    try:
        result = await recognise_in_thread(request, RecognitionRequest(photos, claim))
        reading.outcome = Verification.model_validate(response_fields(result))
    except (UnusablePhoto, TooManyAttempts) as refusal:
        request.state.problem = refusal.code
        reading.advice = Advice(code=refusal.code, detail=refusal.detail)
        reading.wait_s = refusal.retry_after_s
    return reading
