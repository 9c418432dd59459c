"""Turning a protocol's photos into templates, on every core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from app.biometrics.image import decode
from app.biometrics.locator import Locator
from app.biometrics.matching.calibration import shipped_calibration
from app.biometrics.method import Runtime
from app.biometrics.pipeline import BATCH, Pipeline
from app.biometrics.recipe import shipped_recipe
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality, Region
from app.biometrics.tensors import choose_device, tune_process
from app.evaluation import cache
from app.evaluation.alterations import Alteration
from app.evaluation.cache import Feature, FeatureCache
from app.evaluation.protocol import Shot
from app.progress import progress_bar
from app.settings import Settings

REGIONS_KEPT = 1024  # cached in memory, so that several methods can reuse them


class Extractor:
    def __init__(
        self, settings: Settings, modality: Modality, *, cropped: bool, cache_dir: Path | None
    ) -> None:
        tune_process()
        self.settings, self.modality, self.cropped = settings, modality, cropped
        self.runtime = Runtime(choose_device(settings.device), settings.model_dir)
        self.locator = Locator(settings)
        self._cache = FeatureCache(cache_dir) if cache_dir else None
        self.region = lru_cache(REGIONS_KEPT)(self._region)

    def pipeline(self, method: str, modality: Modality | None = None) -> Pipeline:
        recipe = shipped_recipe(modality or self.modality, method, self.settings)
        return Pipeline(recipe, self.runtime, shipped_calibration(recipe.scoring_version))

    def features(
        self, pipeline: Pipeline, shots: Sequence[Shot], alteration: Alteration | None = None
    ) -> list[Feature]:
        def extract_batch(shots: Sequence[Shot]) -> list[Feature]:
            locating = self.cropped, self.settings.research_weights
            treatment = f"{pipeline.recipe.scoring_version} {locating} {alteration!r}"
            files = [self._cache_file(shot, treatment) for shot in shots]
            cached = [cache.read(file) if file and file.exists() else None for file in files]
            missing = [shot for shot, feature in zip(shots, cached, strict=True) if not feature]
            extracted = self._extract(pipeline, missing, alteration)
            features = [feature or next(extracted) for feature in cached]
            for file, feature in zip(files, features, strict=True):
                if file and not file.exists():
                    cache.write(file, feature)
            return features

        return self.in_batches(extract_batch, shots, f"Extracting with {pipeline.recipe.method}")

    def in_batches[Item, Result](
        self, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], title: str
    ) -> list[Result]:
        batches = [items[start : start + BATCH] for start in range(0, len(items), BATCH)]
        results: list[Result] = []
        pool = ThreadPoolExecutor(self.settings.workers)
        try:
            with progress_bar(title, len(items)) as advance:
                for done in pool.map(work, batches):
                    results += done
                    advance(len(done))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C stops at once
        return results

    def _cache_file(self, shot: Shot, treatment: str) -> Path | None:
        return self._cache.file(shot.path.read_bytes(), treatment) if self._cache else None

    def _region(self, shot: Shot) -> Region | str:
        try:
            return self.locator(decode(shot.path.read_bytes()), self.modality, cropped=self.cropped)
        except UnusablePhoto as refusal:
            return refusal.code

    def _extract(
        self, pipeline: Pipeline, shots: Sequence[Shot], alteration: Alteration | None
    ) -> Iterator[Feature]:
        found = [self.region(shot) for shot in shots]
        regions = [region for region in found if isinstance(region, Region)]
        templates = iter(
            pipeline.extract(list(map(alteration, regions)) if alteration else regions)
        )
        for region in found:
            if isinstance(region, str):
                yield region
            elif (template := next(templates)).refusal and not alteration:
                yield region.warning or template.refusal
            else:  # altered regions are always scored, even if the template has a refusal
                yield template
