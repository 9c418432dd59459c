"""Probes for load balancers and container runtimes. They need no key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.guard import CurrentSite
from app.api.problems import documented
from app.biometrics.region import Modality

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    device: str
    pipelines: dict[Modality, str]


@router.get("/healthz")
async def health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz", responses=documented(503))
def readiness(site: CurrentSite) -> Readiness:
    """The database answers, and the models are warm."""
    with site.snapshot() as session:
        versions = {one: site.pipelines.active(session, one).recipe.version for one in Modality}
    return Readiness(device=str(site.device), pipelines=versions)
