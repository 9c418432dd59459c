"""Identify and verify."""

from asyncio import to_thread
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from fastapi import File, Request
from pydantic import BaseModel, Field

from app.api.fields import Photos
from app.api.guard import CurrentSite, also_for, guarded_router
from app.api.people import PersonSummary
from app.api.problems import documented
from app.biometrics.matching.decision import Decision
from app.biometrics.matching.matchers import Matcher
from app.biometrics.refusals import ADVICE, UnusablePhoto
from app.biometrics.region import Modality
from app.errors import InvalidRequest
from app.runtime.photos import LocatedPhoto
from app.services.access.schemas import AccessReason
from app.services.callers import Role
from app.services.gallery import service as gallery
from app.services.recognition.schemas import Claim, RecognitionRequest, RecognitionResult
from app.services.recognition.service import recognise
from app.text import Text

router = guarded_router("recognition")
DECIDING: dict[str, Any] = {
    "responses": documented(429),
    "response_model_exclude_unset": True,
    "openapi_extra": also_for(Role.ENROLLER, Role.DOOR),
}


class IdentifyForm(Photos):
    top_k: int = Field(default=5, ge=1, le=50, description="How many candidates to list, at most.")
    matcher: Matcher = Field(default=Matcher.COSINE, description="Orders the candidates.")
    explain: bool = Field(default=False, description="Add `regions` and `risk_level`.")


class VerifyForm(Photos):
    person_id: UUID | None = None
    external_id: Text | None = None
    badge: Text | None = None


class Candidate(BaseModel):
    person: PersonSummary
    score: float = Field(
        description="The matcher's; higher is more alike. Never open a door on it."
    )
    similarity: float = Field(description="The method's, at most 1, whatever the matcher.")
    risk: float = Field(description="How often a stranger would look this much like somebody.")
    extrapolated: bool = Field(description="That risk is smaller than the data could show.")


class Advice(BaseModel):
    code: str
    detail: str


class Found(BaseModel):
    modality: Modality
    outline: list[tuple[float, float]] = Field(
        description="The region's corners, as shares of the photo's width and height."
    )

    @classmethod
    def of(cls, sighting: LocatedPhoto) -> Self:
        outline = sighting.region.outline
        corners = [(0, 0), (1, 0), (1, 1), (0, 1)] if outline is None else outline / sighting.size
        return cls(modality=sighting.modality, outline=[(x, y) for x, y in corners])


class Checked(BaseModel):
    regions: list[Found] = Field(description="Empty unless all of the photos are usable.")
    advice: Advice | None = Field(description="Why one is not.")


class Verification(BaseModel):
    decision: Decision
    person: PersonSummary | None = Field(description="Null unless the decision is `match`.")
    liveness: Literal["not_checked"]
    advice: Advice | None = Field(description="What may have kept a usable photo from matching.")
    access: Literal["granted", "denied"] | None = Field(
        default=None, description="Only for a door's key. A lock opens on this alone."
    )
    access_reason: AccessReason | None = None


class Identification(Verification):
    candidates: list[Candidate] = Field(description="Best first, whatever the decision.")
    regions: list[Found] | None = None
    risk_level: float | None = Field(default=None, description="The most that a match may have.")


@router.post("/identify", **DECIDING)
async def identify(request: Request, form: Annotated[IdentifyForm, File()]) -> Identification:
    """Who, of everybody enrolled, is this?"""
    photos = form.photos(at_least_one=False)
    outcome = await recognised(request, RecognitionRequest(photos, None, form.matcher, form.top_k))
    fields = fields_of(outcome)
    fields["candidates"] = [{**vars(one), "person": person} for person, one in outcome.candidates]
    if form.explain and not outcome.reason:
        fields.update(regions=list(map(Found.of, outcome.photos)), risk_level=outcome.risk_level)
    return Identification.model_validate(fields)


@router.post("/verify", **DECIDING)
async def verify(request: Request, form: Annotated[VerifyForm, File()]) -> Verification:
    """Is this the person whom `person_id`, `external_id` or `badge` names?"""
    claim = Claim(form.person_id, form.external_id, form.badge)
    if sum(value is not None for value in vars(claim).values()) != 1:
        raise InvalidRequest(
            "invalid_request", "Give exactly one of person_id, external_id and badge."
        )
    outcome = await recognised(request, RecognitionRequest(form.photos(at_least_one=False), claim))
    return Verification.model_validate(fields_of(outcome))


@router.post("/check", openapi_extra=also_for(Role.ENROLLER))
def check_photos(site: CurrentSite, form: Annotated[Photos, File()]) -> Checked:
    """Are these photos usable? Nothing is compared or stored."""
    try:
        regions = list(map(Found.of, gallery.check_photos(site, form.photos())))
    except UnusablePhoto as refusal:
        return Checked(regions=[], advice=Advice(code=refusal.code, detail=refusal.detail))
    return Checked(regions=regions, advice=None)


async def recognised(request: Request, attempt: RecognitionRequest) -> RecognitionResult:
    """One trip to a thread. For a plain function FastAPI would make two, each dearer."""
    site, caller = request.app.state.site, request.state.caller
    outcome = await to_thread(recognise, site, caller, attempt)
    request.state.decided = outcome.decision, outcome.reason or ""
    return outcome


def fields_of(outcome: RecognitionResult) -> dict[str, Any]:
    doubts = (one.region.warning for one in outcome.photos if one.region.warning)
    doubt = None if outcome.person else next(doubts, None)
    fields: dict[str, Any] = {
        "decision": outcome.decision,
        "person": outcome.person,
        "liveness": "not_checked",
        "advice": Advice(code=doubt, detail=ADVICE[doubt]) if doubt else None,
    }
    if outcome.reason:
        granted = outcome.reason is AccessReason.ALLOWED
        fields.update(access="granted" if granted else "denied", access_reason=outcome.reason)
    return fields
