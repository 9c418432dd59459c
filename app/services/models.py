"""The models that serve a site: they find regions in photos, and follow the active version."""

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock
from typing import NamedTuple
from uuid import UUID

import numpy as np

from app.biometrics.image import decode
from app.biometrics.locator import Locator
from app.biometrics.matching.search import Probe
from app.biometrics.method import Runtime
from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import Recipe, family_of
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality, Region
from app.biometrics.replay import Thumbnail
from app.biometrics.tensors import choose_device, tune_process
from app.errors import InvalidRequest, LintelError, SetupError
from app.services.cores import Cores
from app.services.replicas import Replicas
from app.services.site import Site
from app.services.workers import Workers
from app.stopwatch import stage
from app.store import recipes
from app.store.direct import Driver, snapshot
from app.store.gallery import Gallery
from app.store.tables import PipelineRow
from app.store.vault import Vault

log = logging.getLogger(__name__)

GPU_THREADS = 4  # for each core

_STATE = """
    SELECT modality, version, calibration_id, size, generation, key_fingerprint, secrets
    FROM pipelines, site WHERE active"""


class NoPhoto(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("no_photo", "Attach a file as `palm` or as `periocular`.")


@dataclass(frozen=True)
class Photo:
    modality: Modality
    data: bytes
    cropped: bool = False
    mirrored: bool = False


@dataclass(frozen=True)
class Sighting:
    """All that is kept of a photo while its request lasts."""

    modality: Modality
    region: Region
    glimpse: Thumbnail
    size: tuple[int, int]  # width and height

    def without_pixels(self) -> Sighting:
        return replace(self, region=replace(self.region, pixels=self.region.pixels[:0]))


class State(NamedTuple):
    version: str
    calibration_id: UUID | None
    size: int
    generation: int
    key_fingerprint: bytes
    secrets: bytes


def states(connection: Driver) -> dict[str, State]:
    """By modality. Two databases in the same state give the same search results."""
    return {row[0]: State(*row[1:]) for row in connection.execute(_STATE, binary=True)}


class Models:
    """The database says which version is active, so every replica follows a change at once."""

    def __init__(self, site: Site) -> None:
        settings, self.site = site.settings, site
        self.runtime = Runtime(choose_device(settings.device), settings.model_dir)
        tune_process()
        log.info("Features are computed on %s", self.runtime.device)
        # On a GPU, requests mostly wait for their batch, so many more may be under way.
        at_once = settings.workers * (1 if self.runtime.device.type == "cpu" else GPU_THREADS)
        self.cores = Cores(at_once, settings.workers * settings.queue_per_worker)
        self.workers = Workers(self)
        self._locate, self._replicas = Locator(settings), Replicas(settings)
        self._loaded: dict[str, tuple[tuple[str, UUID | None], Pipeline]] = {}
        self._latest: dict[Modality, Pipeline] = {}  # a version is loaded before it is active
        self._loading = Lock()

    def sight(self, photos: Sequence[Photo]) -> list[Sighting]:
        """Raise for the first unusable photo, saying which one it is."""
        sightings: list[Sighting] = []
        for photo in photos:
            try:
                with stage("decode"):
                    image = decode(photo.data)
                    image = np.ascontiguousarray(image[:, ::-1]) if photo.mirrored else image
                with stage("region"):
                    region = self._locate(image, photo.modality, cropped=photo.cropped)
                    size = image.shape[1], image.shape[0]
                    sightings.append(Sighting(photo.modality, region, Thumbnail.of(image), size))
            except UnusablePhoto as refusal:
                index = sum(one.modality is photo.modality for one in sightings)
                refusal.extras.update(field=photo.modality, index=index)
                raise
        return sightings

    def extract(
        self,
        connection: Driver,
        sightings: Sequence[Sighting],
        known: dict[str, State] | None = None,
        *,
        probes: bool,
    ) -> list[Probe[UUID]]:
        """Each photo's template in the active version. Raise for the first that is refused."""
        extracted: dict[int, Probe[UUID]] = {}
        for modality in dict.fromkeys(sighting.modality for sighting in sightings):
            pipeline, gallery = self.active(connection, modality, known)
            places = [place for place, seen in enumerate(sightings) if seen.modality is modality]
            with stage("features"):
                regions = [sightings[place].region for place in places]
                templates = pipeline.extract(regions, probes=probes)
            for index, template in enumerate(templates):
                if template.refusal:
                    refusal = UnusablePhoto(regions[index].warning or template.refusal)
                    refusal.extras.update(field=modality, index=index)
                    raise refusal
                extracted[places[index]] = Probe(pipeline, gallery, template)
        return [extracted[place] for place in range(len(sightings))]

    def check(self, photos: Sequence[Photo]) -> list[Sighting]:
        """Refuse whatever enrolment or recognition would, without comparing anything."""
        sightings = self.sight(photos)
        with snapshot(self.site.engine) as connection:
            self.extract(connection, sightings, probes=True)
        return sightings

    @contextmanager
    def searching(self, primary: Driver) -> Iterator[tuple[Driver, dict[str, State]]]:
        """A snapshot to search in: a read replica's, if its gallery is the primary's."""
        current = states(primary)
        with self._replicas.matching(lambda other: states(other) == current) as replica:
            yield replica or primary, current

    def active(
        self, connection: Driver, modality: Modality, known: dict[str, State] | None = None
    ) -> tuple[Pipeline, Gallery]:
        if not (state := (known or states(connection)).get(modality)):
            raise SetupError(f"The database holds no {modality} pipeline. Restart Lintel.")
        vault = self.vault_of(state)
        with self._loading:
            wanted = state.version, state.calibration_id
            if modality not in self._loaded or self._loaded[modality][0] != wanted:
                row = recipes.read(connection, state.version)
                self._loaded[modality] = wanted, self.load(vault, row)
            pipeline = self._loaded[modality][1]
        return pipeline, Gallery(
            connection, vault, state.version, state.size, pipeline.method.sketches
        )

    def vault_of(self, state: State) -> Vault:
        return self.site.keyring.unlock(state.key_fingerprint, state.secrets).vault

    def load(self, vault: Vault, row: PipelineRow) -> Pipeline:
        recipe = recipes.recipe_of(vault, row)
        if not self.can_run(recipe):
            raise SetupError(f"This Lintel cannot run {row.version}. Upgrade or restart it.")
        latest = self._latest.get(recipe.modality)
        if not latest or latest.recipe.version != recipe.version:
            latest = self._latest[recipe.modality] = Pipeline(recipe, self.runtime, None)
            latest.warm_up()
        return latest.with_calibration(recipes.calibration_of(row))

    def can_run(self, recipe: Recipe) -> bool:
        """Whether this release's code, and the files on this machine, make the same templates."""
        if recipe.weights and not self.site.settings.research_weights:
            return False
        try:
            here = family_of(recipe.modality, recipe.method, recipe.weights, self.runtime.model_dir)
        except LintelError:
            return False
        return here == recipe.family

    def fork(self) -> None:
        """CUDA cannot be forked, and one process makes the largest batches anyway."""
        gc.freeze()  # or each full collection would walk all of torch, while somebody waits
        if self.runtime.device.type == "cpu" and self.site.settings.workers > 1:
            self.site.engine.dispose()  # no connection may be shared by two processes
            self.workers.fork(self.site.settings.workers)

    def close(self) -> None:
        self.workers.close()
        self._replicas.close()
