"""Which pipeline serves each modality, and moving the gallery when that changes."""

import logging
from dataclasses import replace
from itertools import islice

from sqlalchemy.orm import Session

from app.biometrics.matching.calibration import shipped_calibration
from app.biometrics.method import Runtime, Template
from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import Recipe, family_of, shipped_recipe
from app.biometrics.region import Modality
from app.errors import SetupError
from app.store import recipes, samples
from app.store.database import Lock, hold
from app.store.gallery import Gallery
from app.store.tables import PipelineRow, SampleRow
from app.store.vault import Vault

log = logging.getLogger(__name__)

MIN_FITTING_SAMPLES = 100  # axes fitted on fewer would not span the people enrolled later
MAX_FITTING_PAGES = 32  # about 2,000 samples


class Pipelines:
    """The database says which version is active, so every replica follows a change at once."""

    def __init__(self, vault: Vault, runtime: Runtime) -> None:
        self._vault, self._runtime = vault, runtime
        self._loaded: dict[Modality, Pipeline] = {}

    def active(self, session: Session, modality: Modality) -> Pipeline:
        row = recipes.active(session, modality)
        if row is None:
            raise SetupError(f"The database holds no {modality} pipeline. Restart Lintel.")
        pipeline = self._loaded.get(modality)
        if pipeline is None or pipeline.recipe.version != row.version:
            pipeline = self._loaded[modality] = self._load(row)
        return pipeline

    def activate(self, session: Session, modality: Modality, method: str, *, refit: bool) -> None:
        """Re-embed from the kept regions if needed. Others see the old version until the commit."""
        recipe = shipped_recipe(modality, method, self._runtime.model_dir)
        hold(session, Lock.GALLERY)
        row = recipes.active(session, modality)
        if refit or row is None or row.family != recipe.family:
            row = self._reembed(session, self._fitted(session, recipe))
        calibration = shipped_calibration(row.version)
        row.calibration = calibration.model_dump() if calibration else None
        self._loaded[modality] = self._load(row)
        log.info("Serving %s", row.version)
        if not calibration:
            log.warning("%s has no calibration: it ranks people, but never matches", row.version)

    def _load(self, row: PipelineRow) -> Pipeline:
        recipe = recipes.recipe_of(self._vault, row)
        here = family_of(recipe.modality, recipe.method, recipe.weights, self._runtime.model_dir)
        if here != recipe.family:
            raise SetupError(f"The gallery has moved to {row.version}. Upgrade this server.")
        pipeline = Pipeline(recipe, self._runtime, recipes.calibration_of(row))
        pipeline.warm_up()
        return pipeline

    def _fitted(self, session: Session, recipe: Recipe) -> Recipe:
        plain = Pipeline(recipe, self._runtime, None)
        if not plain.method.fits_on_gallery:
            return recipe
        pages = islice(samples.pages(session, recipe.modality), MAX_FITTING_PAGES)
        templates = [template for page in pages for template in self._describe(plain, page)]
        if len(templates) < MIN_FITTING_SAMPLES:
            return recipe
        return replace(recipe, fitted=plain.fit(templates).tensors())

    def _reembed(self, session: Session, recipe: Recipe) -> PipelineRow:
        row = recipes.replace(session, self._vault, recipe)
        pipeline, gallery = (
            Pipeline(recipe, self._runtime, None),
            Gallery(session, self._vault, row.version),
        )
        done = 0
        for page in samples.pages(session, recipe.modality):
            gallery.add(page, self._describe(pipeline, page))
            done += len(page)
            log.info("Re-embedded %d samples as %s", done, row.version)
        return row

    def _describe(self, pipeline: Pipeline, page: list[SampleRow]) -> list[Template]:
        return pipeline.describe([samples.region_of(self._vault, sample) for sample in page])
