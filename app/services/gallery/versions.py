"""Bringing the stored pipelines up to date with this release and its settings.

A new template version is added as pending, and `reembedding` fills it. A new scoring version
needs no new templates, only a new calibration.
"""

from dataclasses import replace
from itertools import islice

import torch

from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import Recipe, parse_method, shipped_recipe
from app.biometrics.region import Modality
from app.biometrics.template import stack
from app.services.callers import SYSTEM, Caller
from app.services.event_types import EventType
from app.services.gallery import calibration
from app.services.site import Site
from app.services.transaction import Transaction
from app.store import recipes, rows, samples
from app.store.gallery import Gallery
from app.store.sessions import Session
from app.store.tables import PipelineRow

MIN_FITTING_SAMPLES = 100  # a projection fitted on fewer would not suit people enrolled later
MAX_FITTING_PAGES = 32  # about 2,000 samples


def update_versions(
    site: Site, modality: Modality, caller: Caller = SYSTEM, *, refit_projection: bool = False
) -> bool:
    """Returns whether doors can use the active version until a pending one is complete."""
    recipe = shipped_recipe(modality, site.settings.method_of(modality), site.settings)
    with site.transaction(caller, lock_gallery=True, lock_site_late=True) as transaction:
        session, vault = transaction.session, site.secrets(transaction.session).vault
        active, pending = (
            recipes.find_active(session, modality),
            recipes.find_pending(session, modality),
        )
        if pending and pending.family != recipe.family:
            rows.delete(session, pending)
            pending = None
        is_current = active is not None and active.family == recipe.family
        if pending:
            # The method's text can hold the path of an embedder's file, which may have moved.
            pending.method, pending.scoring_digest = recipe.method, recipe.scoring_digest
        elif refit_projection or not is_current:
            fitted = _with_projection(site, session, recipe)
            if not active or active.version != fitted.version:
                recipes.add_pending(session, vault, fitted)
        if active and is_current:
            active.method = recipe.method
            _update_calibration(site, transaction, active, recipe.scoring_digest)
        return active is not None and site.models.can_run(recipes.recipe_of(vault, active))


def _update_calibration(
    site: Site, transaction: Transaction, active: PipelineRow, scoring_digest: str
) -> None:
    """A site's own calibration is never kept across a change of scoring version."""
    is_own, has_changed = active.calibration_id is not None, active.scoring_digest != scoring_digest
    if is_own and not has_changed:
        return
    active.scoring_digest = scoring_digest
    calibration.use_shipped(active)
    if is_own:
        vault = site.secrets(transaction.session).vault
        gallery = Gallery(transaction.connection, vault, active.version, active.size)
        if fit := calibration.refit(site.models.load(vault, active), gallery):
            calibration.save_fit(transaction, active, fit)
        else:
            transaction.record(
                EventType.CALIBRATION_CHANGED, version=active.version, calibration=None
            )


def _with_projection(site: Site, session: Session, recipe: Recipe) -> Recipe:
    """Add what the method learns from the site's samples, if it learns anything."""

    def read_gallery() -> torch.Tensor | None:
        pipeline, vault = Pipeline(recipe, site.models.runtime, None), site.secrets(session).vault
        templates = []
        for page in islice(samples.pages(session, recipe.modality), MAX_FITTING_PAGES):
            templates += pipeline.extract([samples.region_of(vault, sample) for sample in page])
        return torch.from_numpy(stack(templates)) if len(templates) >= MIN_FITTING_SAMPLES else None

    projection = parse_method(recipe.modality, recipe.method)[1].fit(read_gallery)
    return replace(recipe, fitted=projection.tensors()) if projection else recipe
