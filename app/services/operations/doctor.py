"""Checking each part of an installation, without changing its gallery."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import torch

from app.biometrics.region import Modality
from app.errors import LintelError, SetupError
from app.services.access.schemas import LivenessMode
from app.services.audit.integrity import verify_log
from app.services.operations.schemas import CheckResult
from app.services.site import Site
from app.settings import Settings
from app.store import doors, recipes
from app.store import site as site_store
from app.store.direct import driver
from app.store.sessions import open_database


def check_installation(settings: Settings) -> Iterator[CheckResult]:
    """It stops early if the database, the key or the models cannot be opened."""
    part = "database"
    try:
        with open_database(settings) as engine, closing(Site(settings, engine)) as site:
            yield _run_check(part, partial(_check_database, site))
            part = "key"
            with site.snapshot() as session:
                fingerprint = site.secrets(session).vault.fingerprint.hex()[:12]
            yield CheckResult(
                part, True, f"{fingerprint} opens the data. Keep a copy of it elsewhere"
            )
            yield _run_check("audit log", partial(_check_log, site))
            yield from _doors_without_liveness(site)
            part = "models"
            yield CheckResult(part, True, f"intact, in {site.models.runtime.model_dir}")
            yield _run_check("device", partial(_check_device, site))
            for modality in Modality:
                yield _run_check(f"{modality} pipeline", partial(_check_pipeline, site, modality))
    except (LintelError, OSError) as error:
        yield CheckResult(part, False, str(error))


def _run_check(part: str, check: Callable[[], str]) -> CheckResult:
    """`check` returns a description of the part, or raises."""
    try:
        return CheckResult(part, True, check())
    except LintelError as error:
        return CheckResult(part, False, str(error))


def _check_database(site: Site) -> str:
    with site.snapshot() as session:
        facts = site_store.server_facts(session)
    if not facts.has_fsync:
        raise SetupError("fsync is off, so a power cut can lose enrolments and events.")
    versions = f"Postgres {facts.postgres_version} with pgvector {facts.pgvector_version}"
    return f"{versions}, {facts.database_size}"


def _check_log(site: Site) -> str:
    verification = verify_log(site)
    if verification.fault:
        raise SetupError(verification.fault)
    return f"{verification.events} events, intact"


def _doors_without_liveness(site: Site) -> list[CheckResult]:
    with site.snapshot() as session:
        unchecked = [
            door for door in doors.list_doors(session) if door.liveness == LivenessMode.OFF
        ]
    detail = "liveness is off, so a picture of a member opens it"
    return [CheckResult(f"door {door.name}", True, detail, is_warning=True) for door in unchecked]


def _check_device(site: Site) -> str:
    device = torch.ones(1, device=site.models.runtime.device).device  # proves that it can be used
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "no GPU in use"
    return f"{device} ({name}), {site.settings.workers} workers"


def _check_pipeline(site: Site, modality: Modality) -> str:
    with site.snapshot() as session:
        pipeline, gallery = site.models.active(driver(session), modality)
        active, pending = (
            recipes.find_active(session, modality),
            recipes.find_pending(session, modality),
        )
    if not pipeline.calibration:
        raise SetupError(f"{gallery.version} has no calibration. Run `lintel calibrate`.")
    source = "the site's own" if active and active.calibration_id else "the shipped"
    progress = f"; {pending.size} are re-embedded as {pending.version}" if pending else ""
    return f"{gallery.version}, {gallery.size} templates, {source} calibration{progress}"
