"""Identify and verify."""

from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import File
from pydantic import BaseModel, Field

from app.api.fields import Photos, Text
from app.api.guard import CurrentSite, guarded_router
from app.api.people import PersonSummary
from app.biometrics.matching.decision import Decision
from app.biometrics.matching.matchers import Matcher
from app.biometrics.refusals import ADVICE
from app.errors import InvalidRequest
from app.services import people, recognition

router = guarded_router("recognition")


class IdentifyForm(Photos):
    top_k: int = Field(default=5, ge=1, le=50, description="How many candidates to list, at most.")
    matcher: Matcher = Field(default=Matcher.COSINE, description="Orders the candidates.")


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


class Advice(BaseModel):
    code: str
    detail: str


class Verification(BaseModel):
    decision: Decision
    person: PersonSummary | None = Field(description="Null unless the decision is `match`.")
    liveness: Literal["not_checked"] = "not_checked"
    advice: Advice | None = Field(description="What may have kept a usable photo from matching.")


class Identification(Verification):
    candidates: list[Candidate] = Field(description="Best first, whatever the decision.")


@router.post("/identify")
def identify(site: CurrentSite, form: Annotated[IdentifyForm, File()]) -> Identification:
    """Who, of everybody enrolled, is this?"""
    regions = site.locate(form.photos())
    with site.snapshot() as session:
        outcome = recognition.identify(site, session, regions, form.matcher, form.top_k)
        ranking = [{**vars(candidate), "person": row} for row, candidate in outcome.candidates]
        return Identification.model_validate({**_fields(outcome, regions), "candidates": ranking})


@router.post("/verify")
def verify(site: CurrentSite, form: Annotated[VerifyForm, File()]) -> Verification:
    """Is this the person whom `person_id`, `external_id` or `badge` names?"""
    claim = form.model_dump(include={"person_id", "external_id", "badge"})
    if sum(value is not None for value in claim.values()) != 1:
        raise InvalidRequest(
            "invalid_request", "Give exactly one of person_id, external_id and badge."
        )
    regions = site.locate(form.photos())
    with site.snapshot() as session:
        outcome = recognition.verify(site, session, regions, people.claimed(session, **claim))
        return Verification.model_validate(_fields(outcome, regions))


def _fields(outcome: recognition.Outcome, regions: recognition.Regions) -> dict[str, Any]:
    doubt = None if outcome.person else next((one.doubt for _, one in regions if one.doubt), None)
    return {**vars(outcome), "advice": Advice(code=doubt, detail=ADVICE[doubt]) if doubt else None}
