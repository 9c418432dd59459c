"""The loaded models of one site."""

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from uuid import UUID

from app.biometrics.locator import Locator
from app.biometrics.matching.search import Probe
from app.biometrics.method import Runtime
from app.biometrics.pipeline import Pipeline
from app.biometrics.recipe import Recipe, family_of, scoring_digest_of
from app.biometrics.refusals import UnusablePhoto
from app.biometrics.region import Modality
from app.biometrics.tensors import choose_device, tune_process
from app.errors import LintelError, SetupError
from app.runtime.photo_queue import PhotoQueue
from app.runtime.photos import LocatedPhoto, OrRefusal, Photo, locate_photo, require_usable
from app.runtime.workers import Workers
from app.settings import Settings
from app.stopwatch import stage
from app.store import recipes
from app.store.direct import Driver
from app.store.gallery import EstimatorCache, Gallery
from app.store.recipes import GalleryState
from app.store.replicas import Replicas
from app.store.sessions import Engine
from app.store.site_key import Keyring
from app.store.tables import PipelineRow
from app.store.vault import Vault

log = logging.getLogger(__name__)

GPU_REQUESTS_PER_CORE = 4  # with a GPU, a request mostly waits for its batch

type GalleryStates = dict[str, GalleryState]


class Models:
    """Every request reads the active version from the database, so all replicas switch at once."""

    def __init__(self, settings: Settings, engine: Engine, keyring: Keyring) -> None:
        self.settings, self.engine, self._keyring = settings, engine, keyring
        self.runtime = Runtime(choose_device(settings.device), settings.model_dir)
        tune_process()
        log.info("Features are computed on %s", self.runtime.device)
        per_core = 1 if self.runtime.device.type == "cpu" else GPU_REQUESTS_PER_CORE
        max_waiting = settings.workers * settings.queue_per_worker
        self.queue = PhotoQueue(settings.workers * per_core, max_waiting)
        self.workers = Workers(self)
        self.locator, self._replicas = Locator(settings), Replicas(settings)
        self._estimators: EstimatorCache = {}
        # By modality: the active pipeline, under its version and calibration id.
        self._active: dict[Modality, tuple[tuple[str, UUID | None], Pipeline]] = {}
        self._last_loaded: dict[Modality, Pipeline] = {}  # may be one that is not active yet
        self._loading = Lock()

    def locate(self, photos: Sequence[Photo]) -> list[LocatedPhoto]:
        """Raises UnusablePhoto for the first photo that has no usable region."""
        return require_usable(photos, [locate_photo(self.locator, photo) for photo in photos])

    def extract(
        self,
        connection: Driver,
        photos: Sequence[OrRefusal[LocatedPhoto]],
        states: GalleryStates | None = None,
        *,
        for_search_only: bool,
    ) -> list[OrRefusal[Probe[UUID]]]:
        """Each photo's template in the active version, or its refusal."""
        located = {n: photo for n, photo in enumerate(photos) if isinstance(photo, LocatedPhoto)}
        results: dict[int, OrRefusal[Probe[UUID]]] = {
            n: photo for n, photo in enumerate(photos) if isinstance(photo, UnusablePhoto)
        }
        for modality in dict.fromkeys(photo.modality for photo in located.values()):
            pipeline, gallery = self.active(connection, modality, states)
            regions = {n: one.region for n, one in located.items() if one.modality is modality}
            with stage("features"):
                templates = pipeline.extract([*regions.values()], for_search_only=for_search_only)
            for (position, region), template in zip(regions.items(), templates, strict=True):
                if template.refusal:  # the locator's warning names the cause more exactly
                    results[position] = UnusablePhoto(region.warning or template.refusal)
                else:
                    results[position] = Probe(pipeline, gallery, template)
        return [results[position] for position in range(len(photos))]

    @contextmanager
    def search_connection(self, primary: Driver) -> Iterator[tuple[Driver, GalleryStates]]:
        """A read replica's snapshot if it has the same gallery as the primary, else the primary."""
        states = recipes.gallery_states(primary)

        def is_current(replica: Driver) -> bool:
            return recipes.gallery_states(replica) == states

        with self._replicas.next_current(is_current) as replica:
            yield replica or primary, states

    def active(
        self, connection: Driver, modality: Modality, states: GalleryStates | None = None
    ) -> tuple[Pipeline, Gallery]:
        """The active pipeline and its templates. Passing `states` saves a query."""
        if not (state := (states or recipes.gallery_states(connection)).get(modality)):
            raise SetupError(f"The database holds no {modality} pipeline. Restart Lintel.")
        vault = self.vault_of(state)
        with self._loading:
            wanted = state.version, state.calibration_id
            if modality not in self._active or self._active[modality][0] != wanted:
                row = recipes.read(connection, state.version)
                self._active[modality] = wanted, self.load(vault, row)
            pipeline = self._active[modality][1]
        return pipeline, Gallery(connection, vault, state.version, state.size, self._estimators)

    def vault_of(self, state: GalleryState) -> Vault:
        return self._keyring.unlock(state.key_fingerprint, state.secrets).vault

    def load(self, vault: Vault, row: PipelineRow) -> Pipeline:
        recipe = recipes.recipe_of(vault, row)
        if not self.can_run(recipe):
            raise SetupError(
                f"The gallery is in version {recipe.scoring_version}, which this server cannot "
                "run. Upgrade or restart the server."
            )
        pipeline = self._last_loaded.get(recipe.modality)
        if not pipeline or pipeline.recipe.scoring_version != recipe.scoring_version:
            pipeline = self._last_loaded[recipe.modality] = Pipeline(recipe, self.runtime, None)
            pipeline.warm_up()
        return pipeline.with_calibration(recipes.calibration_of(row))

    def can_run(self, recipe: Recipe) -> bool:
        """Whether this release and this machine's files give the recipe's templates and scores."""
        if recipe.weights and not self.settings.research_weights:
            return False
        modality, method = recipe.modality, recipe.method
        try:
            family = family_of(modality, method, recipe.weights, self.runtime.model_dir)
            scoring_digest = scoring_digest_of(modality, method, self.settings)
        except LintelError:
            return False
        return (family, scoring_digest) == (recipe.family, recipe.scoring_digest)

    def start_workers(self) -> None:
        """With a GPU there are none: CUDA cannot be forked, and one process batches best."""
        gc.freeze()  # otherwise every full collection would scan all of torch's objects
        if self.runtime.device.type == "cpu" and self.settings.workers > 1:
            self.engine.dispose()  # two processes must not share a connection
            self.workers.fork(self.settings.workers)

    def close(self) -> None:
        self.workers.close()
        self._replicas.close()
