"""Making every template again from its stored region, while doors use the old templates."""

import logging
import math
import time
from collections.abc import Callable
from uuid import UUID

from app.biometrics.pipeline import Pipeline
from app.biometrics.region import Modality
from app.runtime.photo_queue import Priority
from app.services.event_types import EventType
from app.services.gallery import calibration
from app.services.gallery.versions import update_versions
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import direct, recipes, rows, samples
from app.store.gallery import Gallery
from app.store.queue import Job, defer
from app.store.tables import PipelineRow, SampleRow

log = logging.getLogger(__name__)

START_UP_S = 5  # of re-embedding before a server starts, if doors can use the old version

type Progress = Callable[[int], object]  # is given the number of samples in each finished page


def prepare_to_serve(site: Site) -> None:
    """Load the models, and start moving the gallery to the configured methods."""
    for modality in Modality:
        can_serve_meanwhile = update_versions(site, modality)
        if not fill_pending(site, modality, START_UP_S if can_serve_meanwhile else math.inf):
            continue_in_background(site, modality)
        with direct.snapshot(site.engine) as connection:
            pipeline, gallery = site.models.active(connection, modality)
        log.info("Serving %s", gallery.version)
        if not pipeline.calibration:
            log.warning("%s matches nobody until you run `lintel calibrate`", gallery.version)


def fill_pending(
    site: Site, modality: Modality, seconds: float = math.inf, progress: Progress = lambda _: None
) -> bool:
    """Make the pending version's templates, and then make it active. False if time ran out.

    Each page is committed, so an interrupted run loses no work.
    """
    deadline, last_id = time.monotonic() + seconds, None
    pipeline: Pipeline | None = None
    while time.monotonic() < deadline:
        with (
            site.models.queue.slot(Priority.BACKGROUND),
            site.transaction(lock_gallery=True, lock_site_late=True) as transaction,
        ):
            session = transaction.session
            if not (pending := recipes.find_pending(session, modality)):
                return True
            vault = site.secrets(session).vault
            if not pipeline or pipeline.recipe.version != pending.version:
                pipeline = site.models.load(vault, pending)
            gallery = Gallery(transaction.connection, vault, pending.version, pending.size)
            page = samples.page(
                session, modality, after=last_id, without_template_of=pending.version
            )
            # People may enrol meanwhile, so the work ends only when a fresh pass finds nothing.
            if not page and not last_id:
                _activate(transaction, pending, pipeline, gallery)
                return True
            last_id = _embed(pipeline, gallery, page)
        progress(len(page))
    return False


def continue_in_background(site: Site, modality: Modality) -> None:
    with site.unlogged_transaction() as session:
        defer(direct.driver(session), Job.REEMBED, modality=modality)


def reembed_now(site: Site, modality: Modality, progress: Progress) -> None:
    """Move to the configured method. If that is already active, replace its templates."""
    update_versions(site, modality, refit_projection=True)
    with site.snapshot() as session:
        has_pending = recipes.find_pending(session, modality) is not None
    if has_pending:
        fill_pending(site, modality, progress=progress)
        return
    last_id = None
    while True:
        with site.transaction(lock_gallery=True, lock_site_late=True) as transaction:
            pipeline, gallery = site.models.active(transaction.connection, modality)
            if not (page := samples.page(transaction.session, modality, after=last_id)):
                return
            last_id = _embed(pipeline, gallery, page)
        progress(len(page))


def _embed(pipeline: Pipeline, gallery: Gallery, page: list[SampleRow]) -> UUID | None:
    """Returns the id of the page's last sample, or None if the page is empty."""
    if not page:
        return None
    templates = pipeline.extract([samples.region_of(gallery.vault, sample) for sample in page])
    gallery.delete([sample.id for sample in page])
    gallery.add([(sample.id, sample.person_id) for sample in page], templates)
    return page[-1].id


def _activate(
    transaction: Transaction, pending: PipelineRow, pipeline: Pipeline, gallery: Gallery
) -> None:
    old = recipes.find_active(transaction.session, pipeline.recipe.modality)
    # Fitting is slow, so it comes before the first event, from which on doors wait.
    fit = calibration.refit(pipeline, gallery) if old and old.calibration_id else None
    if old:
        rows.delete(transaction.session, old)
    pending.active = True
    calibration.use_shipped(pending)
    was = old.version if old else None
    transaction.record(EventType.PIPELINE_SWITCHED, version=pending.version, was=was)
    if fit:
        calibration.save_fit(transaction, pending, fit)
