"""Probes for load balancers and container runtimes. They need no key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.guard import CurrentSite
from app.api.problems import documented
from app.biometrics.region import Modality
from app.services.operations.service import check_ready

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
    """The database can record a decision's event, and the models are warmed up."""
    return Readiness(device=str(site.models.runtime.device), pipelines=check_ready(site))
