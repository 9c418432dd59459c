"""The site as a whole: its policy, its pipelines and its traffic."""

from typing import Annotated
from uuid import UUID
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field
from sqlalchemy.orm import Session

from app.api.fields import Change, FromRow
from app.api.guard import CurrentCaller, CurrentModels, CurrentSite, also_for, guarded_router
from app.biometrics.region import Modality
from app.services import overview, reembedding
from app.services.callers import Role

router = guarded_router("site", "/v1/site")


def _known_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("must be an IANA name, such as Europe/Paris")
    return name


class SiteChange(Change):
    time_zone: Annotated[str, AfterValidator(_known_zone)] | None = Field(
        default=None, examples=["Europe/Paris"]
    )
    event_retention_days: int | None = Field(default=None, ge=1, le=36500)
    visitor_retention_days: int | None = Field(default=None, ge=1, le=36500)


class Policy(FromRow):
    time_zone: str | None
    event_retention_days: int
    visitor_retention_days: int


class Pipeline(FromRow):
    modality: Modality
    version: str
    active: bool = Field(description="False while the gallery is being re-embedded into it.")
    size: int = Field(description="In templates.")
    calibration_id: UUID | None = Field(description="Null unless the site has fitted its own.")


class SiteState(Policy):
    pipelines: list[Pipeline]


@router.get("", openapi_extra=also_for(Role.ENROLLER, Role.AUDITOR))
def get_site(site: CurrentSite) -> SiteState:
    with site.snapshot() as session:
        return _state(session)


@router.patch("")
def change_site(site: CurrentSite, caller: CurrentCaller, body: SiteChange) -> SiteState:
    with site.action(caller) as action:
        overview.change_policy(action, **body.changes())
        return _state(action.session)


@router.post("/reembed", status_code=202)
def reembed(models: CurrentModels, caller: CurrentCaller) -> SiteState:
    """Move to the configured methods in the background, refitting any that learn from the site."""
    for modality in Modality:
        reembedding.prepare(models, modality, caller, refit=True)
        reembedding.leave_to_the_queue(models.site, modality)
    return get_site(models.site)


@router.get("/traffic", openapi_extra=also_for(Role.AUDITOR))
def get_traffic(site: CurrentSite) -> overview.Traffic:
    with site.snapshot() as session:
        return overview.traffic(session)


def _state(session: Session) -> SiteState:
    pipelines = [Pipeline.model_validate(row) for row in overview.pipelines(session)]
    policy = Policy.model_validate(overview.policy(session))
    return SiteState(**policy.model_dump(), pipelines=pipelines)
