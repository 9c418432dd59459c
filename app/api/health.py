"""Probes for load balancers and container runtimes. They need no key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.guard import CurrentModels
from app.api.problems import documented
from app.biometrics.region import Modality
from app.store.direct import snapshot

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
def readiness(models: CurrentModels) -> Readiness:
    """The database would take a decision's event, and the models are warm."""
    with snapshot(models.site.engine) as connection:
        versions = {one: models.active(connection, one)[1].version for one in Modality}
    models.site.rehearse()
    return Readiness(device=str(models.runtime.device), pipelines=versions)
