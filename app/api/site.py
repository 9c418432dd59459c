"""The site as a whole: its policy, its pipelines and its traffic."""

from typing import Annotated
from uuid import UUID
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from app.api.fields import Change, FromRow
from app.api.guard import CurrentCaller, CurrentSite, also_for, guarded_router
from app.biometrics.region import Modality
from app.services.audit.schemas import Traffic
from app.services.audit.traffic import summarise_traffic
from app.services.callers import Role
from app.services.gallery import reembedding
from app.services.gallery.versions import update_versions
from app.services.operations import service as operations
from app.store import recipes
from app.store import site as site_store
from app.store.sessions import Session

router = guarded_router("site", "/v1/site")


def _check_time_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("must be an IANA name, such as Europe/Paris")
    return name


class SiteChange(Change):
    time_zone: Annotated[str, AfterValidator(_check_time_zone)] | None = Field(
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
    active: bool = Field(
        description="False while the gallery is being re-embedded for this pipeline."
    )
    size: int = Field(description="The number of templates.")
    calibration_id: UUID | None = Field(description="Null unless the site has its own calibration.")


class SiteState(Policy):
    pipelines: list[Pipeline]


@router.get("", openapi_extra=also_for(Role.ENROLLER, Role.AUDITOR))
def get_site(site: CurrentSite) -> SiteState:
    with site.snapshot() as session:
        return _site_state(session)


@router.patch("")
def change_site(site: CurrentSite, caller: CurrentCaller, body: SiteChange) -> SiteState:
    with site.transaction(caller) as transaction:
        operations.update_settings(transaction, **body.changes())
        return _site_state(transaction.session)


@router.post("/reembed", status_code=202)
def reembed(site: CurrentSite, caller: CurrentCaller) -> SiteState:
    """Switch to the configured methods in the background. Refit those that learn from site data."""
    for modality in Modality:
        update_versions(site, modality, caller, refit_projection=True)
        reembedding.continue_in_background(site, modality)
    return get_site(site)


@router.get("/traffic", openapi_extra=also_for(Role.AUDITOR))
def get_traffic(site: CurrentSite) -> Traffic:
    with site.snapshot() as session:
        return summarise_traffic(session)


def _site_state(session: Session) -> SiteState:
    pipelines = [Pipeline.model_validate(row) for row in recipes.list_pipelines(session)]
    policy = Policy.model_validate(site_store.get(session))
    return SiteState(**policy.model_dump(), pipelines=pipelines)
