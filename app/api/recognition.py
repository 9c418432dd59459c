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
from app.services.recognition.schemas import Claim, Liveness, RecognitionRequest, RecognitionResult
from app.services.recognition.service import recognise
from app.text import Text

router = guarded_router("recognition")
DECISION_ROUTE_OPTIONS: dict[str, Any] = {
    "responses": documented(429),
    "response_model_exclude_unset": True,
    "openapi_extra": also_for(Role.ENROLLER, Role.DOOR),
}


class IdentifyForm(Photos):
    top_k: int = Field(default=5, ge=1, le=50, description="The maximum number of candidates.")
    matcher: Matcher = Field(
        default=Matcher.COSINE, description="The matcher that ranks the candidates."
    )
    explain: bool = Field(
        default=False, description="Add `regions` and `risk_level`. Ignored for a door's key."
    )


class VerifyForm(Photos):
    person_id: UUID | None = None
    external_id: Text | None = None
    badge: Text | None = None


class Candidate(BaseModel):
    person: PersonSummary
    score: float = Field(
        description="The matcher's score. Higher is more similar. Never use it to open a door."
    )
    similarity: float = Field(
        description="The method's similarity, at most 1. It does not depend on the matcher."
    )
    risk: float = Field(
        description="How often a stranger would be this similar to an enrolled person."
    )
    extrapolated: bool = Field(
        description="The risk is too small to measure with the available data."
    )


class Advice(BaseModel):
    code: str
    detail: str


class RegionOutline(BaseModel):
    modality: Modality
    outline: list[tuple[float, float]] = Field(
        description="The region's corners, as fractions of the photo's width and height."
    )

    @classmethod
    def of(cls, photo: LocatedPhoto) -> Self:
        outline = photo.region.outline
        corners = [(0, 0), (1, 0), (1, 1), (0, 1)] if outline is None else outline / photo.size
        return cls(modality=photo.modality, outline=[(x, y) for x, y in corners])


class PhotoCheck(BaseModel):
    regions: list[RegionOutline] = Field(description="Empty unless all of the photos are usable.")
    advice: Advice | None = Field(description="Why a photo is not usable.")


class Verification(BaseModel):
    decision: Decision
    person: PersonSummary | None = Field(description="Null unless the decision is `match`.")
    liveness: Liveness
    advice: Advice | None = Field(description="A possible reason why a usable photo did not match.")
    access: Literal["granted", "denied"] | None = Field(
        default=None, description="Only for a door's key. Use only this field to open a lock."
    )
    access_reason: AccessReason | None = None


class Identification(Verification):
    candidates: list[Candidate] = Field(
        description="Best first. Empty for a door's key, unless the door has `rankings`."
    )
    regions: list[RegionOutline] | None = None
    risk_level: float | None = Field(
        default=None, description="The highest risk that is accepted as a match."
    )


@router.post("/identify", **DECISION_ROUTE_OPTIONS)
async def identify(request: Request, form: Annotated[IdentifyForm, File()]) -> Identification:
    """Identify the person in the photos among all enrolled people."""
    photos = form.photos(at_least_one=False)
    result = await recognise_in_thread(
        request, RecognitionRequest(photos, None, form.matcher, form.top_k)
    )
    fields = response_fields(result)
    fields["candidates"] = [
        {**vars(candidate), "person": person} for person, candidate in result.candidates
    ]
    if form.explain and not result.at_door:
        fields.update(
            regions=list(map(RegionOutline.of, result.photos)), risk_level=result.risk_level
        )
    return Identification.model_validate(fields)


@router.post("/verify", **DECISION_ROUTE_OPTIONS)
async def verify(request: Request, form: Annotated[VerifyForm, File()]) -> Verification:
    """Verify that the photos show the person given by `person_id`, `external_id` or `badge`."""
    claim = Claim(form.person_id, form.external_id, form.badge)
    if sum(value is not None for value in vars(claim).values()) != 1:
        raise InvalidRequest(
            "invalid_request", "Give exactly one of person_id, external_id and badge."
        )
    photos = form.photos(at_least_one=False)
    result = await recognise_in_thread(request, RecognitionRequest(photos, claim))
    return Verification.model_validate(response_fields(result))


@router.post("/check", openapi_extra=also_for(Role.ENROLLER))
def check_photos(site: CurrentSite, form: Annotated[Photos, File()]) -> PhotoCheck:
    """Check whether the photos are usable. Nothing is compared or stored."""
    try:
        located_photos = gallery.check_photos(site, form.photos())
        regions = [RegionOutline.of(photo) for photo in located_photos]
    except UnusablePhoto as refusal:
        return PhotoCheck(regions=[], advice=Advice(code=refusal.code, detail=refusal.detail))
    return PhotoCheck(regions=regions, advice=None)


async def recognise_in_thread(
    request: Request, recognition_request: RecognitionRequest
) -> RecognitionResult:
    """Run recognition with one switch to a thread.

    For a synchronous route, FastAPI would switch twice, and each of its switches is slower.
    """
    site, caller = request.app.state.site, request.state.caller
    result = await to_thread(recognise, site, caller, recognition_request)
    request.state.decided = result.decision, result.access_reason or ""
    return result


def response_fields(result: RecognitionResult) -> dict[str, Any]:
    warnings = (photo.region.warning for photo in result.photos if photo.region.warning)
    warning = None if result.person else next(warnings, None)
    fields: dict[str, Any] = {
        "decision": result.decision,
        "person": result.person,
        "liveness": result.liveness,
        "advice": Advice(code=warning, detail=ADVICE[warning]) if warning else None,
    }
    if result.at_door:
        granted = result.access_reason is AccessReason.ALLOWED
        fields.update(access="granted" if granted else "denied", access_reason=result.access_reason)
    return fields
