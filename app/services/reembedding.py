"""Moving a gallery to another version: page by page, beside the one that the doors use."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, true
from sqlalchemy.orm import Session

from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import Recipe, parse_method, shipped_recipe
from app.biometrics.region import Modality
from app.biometrics.template import Template
from app.services import calibrating
from app.services.action import Action, Event
from app.services.callers import SHELL, Caller
from app.services.cores import Urgency
from app.services.models import Models
from app.services.site import Site
from app.store import direct, recipes, samples
from app.store.gallery import Gallery
from app.store.queue import Job, defer
from app.store.tables import PipelineRow, SampleRow, TemplateRow
from app.store.vault import Vault

log = logging.getLogger(__name__)

MIN_FITTING_SAMPLES = 100  # axes fitted on fewer would not span the people enrolled later
MAX_FITTING_PAGES = 32  # about 2,000 samples
START_UP_S = 5  # what is not done by then goes on in the background, if doors can work meanwhile


@contextmanager
def open_models(site: Site) -> Iterator[Models]:
    """Set the gallery on its way to the configured methods, and yield the models, warm."""
    with closing(Models(site)) as models:
        for modality in Modality:
            doors_work = prepare(models, modality)
            if not advance(models, modality, START_UP_S if doors_work else math.inf):
                leave_to_the_queue(site, modality)
            with direct.snapshot(site.engine) as connection:
                pipeline = models.active(connection, modality)[0]
            log.info("Serving %s", version := pipeline.recipe.version)
            if not pipeline.calibration:
                log.warning("%s never matches until you run `lintel calibrate`", version)
        yield models


def prepare(
    models: Models, modality: Modality, caller: Caller = SHELL, *, refit: bool = False
) -> bool:
    """Store the version to move to, if there is one. Return whether the active one can be run."""
    site = models.site
    recipe = shipped_recipe(modality, site.settings.method_of(modality), site.settings)
    with site.action(caller, gallery=True, long=True) as action:
        session, vault = action.session, site.secrets(action.session).vault
        active, next_one = (recipes.find(session, modality, active=one) for one in (True, False))
        if active and not active.calibration_id:
            active.calibration = calibrating.shipped(active.version)
        outdated = not active or active.family != recipe.family
        for row in (active, next_one):
            if row and row.family == recipe.family:
                row.method = recipe.method  # an embedder's file may have moved
        if next_one and next_one.family != recipe.family:
            session.delete(next_one)
            session.flush()
        elif next_one:
            outdated = refit = False
        if outdated or refit:
            recipe = _fitted(models, session, vault, recipe)
            if not active or active.version != recipe.version:
                recipes.add(session, vault, recipe)
        return active is not None and models.can_run(recipes.recipe_of(vault, active))


def advance(
    models: Models,
    modality: Modality,
    seconds: float = math.inf,
    progress: Callable[[int], object] = lambda _: None,
) -> bool:
    """Work on the waiting version, and switch to it once it is whole. Return whether that is done.

    Each page is committed, so an interrupted run goes on where it stopped.
    """
    deadline, pipeline, after = time.monotonic() + seconds, None, None
    while time.monotonic() < deadline:
        with (
            models.cores.one(Urgency.BACKGROUND),
            models.site.action(gallery=True, long=True) as action,
        ):
            if not (row := recipes.find(action.session, modality, active=False)):
                return True
            vault = models.site.secrets(action.session).vault
            if not pipeline or pipeline.recipe.version != row.version:
                pipeline = models.load(vault, row)
            lacking = ~exists().where(
                TemplateRow.version == row.version, TemplateRow.sample_id == SampleRow.id
            )
            page = _embed(action.session, vault, pipeline, lacking, after)
            if not (page or after):  # a pass from the very start found nothing left
                _switch(action, pipeline, Gallery(action.connection, vault, row.version, row.size))
                return True
            after = page[-1] if page else None
        progress(len(page))
    return False


def leave_to_the_queue(site: Site, modality: Modality) -> None:
    with site.transaction() as session:
        defer(direct.driver(session), Job.REEMBED, modality=modality)


def reembed_now(models: Models, modality: Modality, progress: Callable[[int], object]) -> None:
    """Move to the configured method. If that is the active version, redo its templates in place."""
    prepare(models, modality, refit=True)
    with models.site.snapshot() as session:
        moving = recipes.find(session, modality, active=False) is not None
    if moving:
        advance(models, modality, progress=progress)
        return
    after = None
    while True:
        with models.site.action(gallery=True, long=True) as action:
            pipeline, gallery = models.active(action.connection, modality)
            if not (page := _embed(action.session, gallery.vault, pipeline, true(), after)):
                return
        after = page[-1]
        progress(len(page))


def _embed(
    session: Session,
    vault: Vault,
    pipeline: Pipeline,
    wanted: ColumnElement[bool],
    after: UUID | None,
) -> list[UUID]:
    recipe = pipeline.recipe
    page = samples.page(session, SampleRow.modality == recipe.modality, wanted, after=after)
    if ids := [sample.id for sample in page]:
        templates = _described(pipeline, vault, page)
        earlier = TemplateRow.version == recipe.version, TemplateRow.sample_id.in_(ids)
        session.execute(delete(TemplateRow).where(*earlier))
        Gallery(direct.driver(session), vault, recipe.version).add(
            [(s.id, s.person_id) for s in page], templates
        )
    return ids


def _switch(action: Action, pipeline: Pipeline, gallery: Gallery) -> None:
    session, recipe = action.session, pipeline.recipe
    new = session.get_one(PipelineRow, recipe.version)
    new.calibration, tightened = calibrating.shipped(recipe.version), None
    if old := recipes.find(session, recipe.modality, active=True):
        if old.calibration_id:  # the site had its own, perhaps stricter than the shipped one
            tightened = calibrating.refit(pipeline, gallery, recipes.calibration_of(new))
        session.delete(old)
        session.flush()
    new.active = True
    action.record(Event.PIPELINE_SWITCHED, version=new.version, was=old.version if old else None)
    if tightened:
        calibrating.put_in_force(action, new, tightened)


def _fitted(models: Models, session: Session, vault: Vault, recipe: Recipe) -> Recipe:
    if not parse_method(recipe.modality, recipe.method)[0].fits_on_gallery:
        return recipe
    plain = Pipeline(recipe, models.runtime, None)
    pages = islice(samples.pages(session, SampleRow.modality == recipe.modality), MAX_FITTING_PAGES)
    templates = [template for page in pages for template in _described(plain, vault, page)]
    if len(templates) < MIN_FITTING_SAMPLES:
        return recipe
    return replace(recipe, fitted=plain.fit(templates).tensors())


def _described(pipeline: Pipeline, vault: Vault, page: list[SampleRow]) -> list[Template]:
    return pipeline.extract([samples.region_of(vault, sample) for sample in page])
