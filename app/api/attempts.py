"""Attempts: a door sends frames, and shows the prompts that it gets back."""

from asyncio import to_thread
from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from fastapi import File, Request, UploadFile
from pydantic import BaseModel, Field

from app.api.fields import Strict
from app.api.guard import ROLES, CurrentCaller, CurrentSite, guarded_router
from app.api.problems import documented
from app.api.recognition import Advice, Verification, response_fields
from app.biometrics.liveness.prompts import Prompt
from app.biometrics.refusals import ADVICE
from app.biometrics.region import Modality
from app.services.access.schemas import AccessReason
from app.services.callers import Role
from app.services.recognition import attempts
from app.services.recognition.schemas import AttemptRequest, OpenAttempt
from app.text import Text

router = guarded_router("recognition", "/v1/attempts")
DOORS_ONLY = {ROLES: [Role.DOOR]}


class NewAttempt(Strict):
    modality: Modality | None = Field(default=None, description="If null, whichever is shown.")
    badge: Text | None = Field(
        default=None,
        description="A badge door needs it. At other doors it counts only if its holder is "
        "excused from the movements.",
    )
    after_verdict: bool = Field(
        default=False, description="Ignore whoever is still in view, until they have left."
    )


class Frame(Strict):
    frame: UploadFile = Field(description="The camera's newest picture.")


class Guidance(BaseModel):
    state: Literal["open"] = "open"
    prompt: Prompt
    advice: Advice | None = Field(description="Why the last frame could not be used.")
    present: bool = Field(description="It is somebody's turn. Send frames without a pause.")


class StartedAttempt(Guidance):
    id: UUID
    expires_at: datetime = Field(description="When it ends, if nobody has appeared.")

    @classmethod
    def of(cls, attempt: OpenAttempt) -> Self:
        return cls(**vars(attempt) | {"advice": None})


class Verdict(Verification):
    state: Literal["done"] = "done"
    access: Literal["granted", "denied"] = Field(description="Use only this field to open a lock.")
    access_reason: AccessReason


@router.post("", status_code=201, responses=documented(429), openapi_extra=DOORS_ONLY)
def start_attempt(
    site: CurrentSite, caller: CurrentCaller, body: NewAttempt | None = None
) -> StartedAttempt:
    """Start one person's turn at the door."""
    request = AttemptRequest(**(body or NewAttempt()).model_dump())
    return StartedAttempt.of(attempts.start_attempt(site, caller, request))


@router.post("/{attempt_id}/frames", responses=documented(404, 409, 429), openapi_extra=DOORS_ONLY)
async def send_frame(
    request: Request, attempt_id: UUID, form: Annotated[Frame, File()]
) -> Annotated[Guidance | Verdict, Field(discriminator="state")]:
    """Send about ten frames a second, one at a time, until `state` is `done`."""
    site, caller, frame = request.app.state.site, request.state.caller, form.frame.file.read()
    step = await to_thread(attempts.take_frame, site, caller, attempt_id, frame)
    if isinstance(step, OpenAttempt):
        advice = Advice(code=step.advice, detail=ADVICE[step.advice]) if step.advice else None
        return Guidance(prompt=step.prompt, advice=advice, present=step.present)
    if step.access_reason is not AccessReason.TIMED_OUT:
        request.state.decided = step.decision, step.access_reason
    return Verdict.model_validate(response_fields(step))
