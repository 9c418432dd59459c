"""Checking an installation, part by part, without changing its gallery."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import torch
from sqlalchemy import text

from app.biometrics.region import Modality
from app.errors import LintelError, SetupError
from app.services import audit
from app.services.models import Models
from app.services.site import Site, open_database
from app.settings import Settings
from app.store import recipes
from app.store.direct import driver


@dataclass(frozen=True)
class Finding:
    part: str
    well: bool
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    """A part that the later ones depend on ends the list if it fails."""
    part = "database"
    try:
        with open_database(settings) as engine:
            site = Site(settings, engine)
            yield _checked(part, partial(_database, site))
            part = "key"
            with site.snapshot() as session:
                fingerprint = site.secrets(session).vault.fingerprint.hex()[:12]
            yield Finding(part, True, f"{fingerprint} opens the data. Keep a copy of it elsewhere")
            yield _checked("audit log", partial(_chain, site))
            part = "models"
            with closing(Models(site)) as models:
                yield Finding(part, True, f"whole, in {settings.model_dir}")
                yield _checked("device", partial(_device, models))
                for modality in Modality:
                    yield _checked(f"{modality} pipeline", partial(_pipeline, models, modality))
    except (LintelError, OSError) as error:
        yield Finding(part, False, str(error))


def _checked(part: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(part, True, check())
    except LintelError as error:
        return Finding(part, False, str(error))


def _database(site: Site) -> str:
    query = """
        SELECT current_setting('server_version'), extversion, current_setting('fsync'),
            pg_size_pretty(pg_database_size(current_database()))
        FROM pg_extension WHERE extname = 'vector'"""
    with site.snapshot() as session:
        postgres, vector, fsync, size = session.execute(text(query)).one()
    if fsync != "on":
        raise SetupError("fsync is off, so a power cut can lose enrolments and events.")
    return f"Postgres {postgres} with pgvector {vector}, {size}"


def _chain(site: Site) -> str:
    if fault := (verdict := audit.verify(site)).fault:
        raise SetupError(fault)
    return f"{verdict.events} events, intact"


def _device(models: Models) -> str:
    device = torch.ones(1, device=models.runtime.device).device  # where a tensor really lands
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "no GPU in use"
    return f"{device} ({name}), {models.site.settings.workers} workers"


def _pipeline(models: Models, modality: Modality) -> str:
    with models.site.snapshot() as session:
        pipeline, gallery = models.active(driver(session), modality)
        row, next_one = (recipes.find(session, modality, active=one) for one in (True, False))
        source = "the site's own" if row and row.calibration_id else "the shipped"
        moving = f"; {next_one.size} are re-embedded as {next_one.version}" if next_one else ""
    if not pipeline.calibration:
        raise SetupError(f"{gallery.version} has no calibration. Run `lintel calibrate`.")
    return f"{gallery.version}, {gallery.size} templates, {source} calibration{moving}"
