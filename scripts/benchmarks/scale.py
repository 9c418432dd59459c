"""Time identification as a gallery grows, and measure the sketches' recall against exact search."""

import tempfile
from pathlib import Path
from typing import Annotated
from uuid import UUID

import numpy as np
import typer
from sqlalchemy import text

from app.biometrics.image import Floats
from app.biometrics.matching.matchers import Matcher
from app.biometrics.matching.parameters import SEARCH
from app.biometrics.region import Modality
from app.biometrics.template import Template, stack
from app.evaluation.extraction import Extractor
from app.evaluation.protocol import Shot, read_protocol
from app.services.site import Site, open_site
from app.settings import CACHE_DIR, Settings
from app.store.direct import driver
from app.store.gallery import Gallery
from app.store.recipes import gallery_states
from scripts.benchmarks.load import timed, upload
from scripts.command import server

CHUNK, SAMPLES_EACH, PROBES, TIMED = 24_000, 3, 700, 60
_PEOPLE = """
    INSERT INTO people (id, external_id, name, searchable, active, consent_method)
    SELECT id, id, 'Synthetic', '', true, 'none' FROM unnest(CAST(:people AS uuid[])) AS id
    ON CONFLICT DO NOTHING"""
_SAMPLES = """
    INSERT INTO samples (id, person_id, modality, region)
    SELECT *, :modality, '' FROM unnest(CAST(:samples AS uuid[]), CAST(:people AS uuid[]))"""


def scale(
    protocol: Path,
    modality: Modality,
    cropped: bool = False,
    sizes: Annotated[str, typer.Option(help="In templates.")] = "1000,10000,100000,1000000",
) -> None:
    """Hide a protocol's real gallery among synthetic templates, and present its real probes.

    The synthetic vectors are drawn from a normal distribution with the real ones' mean and
    covariance, three to a person. Their details are copies of real strangers', reversed for palms.
    """
    extractor = Extractor(Settings(), modality, cropped=cropped, cache_dir=CACHE_DIR / "features")
    pipeline, shots = extractor.pipeline("default"), read_protocol(protocol)

    def usable(wanted: list[Shot]) -> list[tuple[Shot, Template]]:
        features = zip(wanted, extractor.features(pipeline, wanted), strict=True)
        return [(shot, feature) for shot, feature in features if isinstance(feature, Template)]

    real, rng = usable(shots.gallery), np.random.default_rng(0)
    probes = usable([shots.probes[i] for i in rng.permutation(len(shots.probes))[:PROBES]])
    ids = {person: UUID(int=number) for number, person in enumerate(shots.people)}
    vectors, probe_vectors = (
        stack([template for _, template in pairs]) for pairs in (real + probes, probes)
    )
    mean, cholesky = (
        vectors.mean(0),
        np.linalg.cholesky(np.cov(vectors.T) + 1e-9 * np.eye(len(vectors.T))),
    )
    owners = np.array([[shot.person == other.person for other, _ in real] for shot, _ in probes])
    cosines = probe_vectors @ vectors[: len(real)].T
    mates = np.where(owners, cosines, -1).max(1, keepdims=True)
    nearer = (cosines > mates).sum(1)  # templates that exact search ranks above each mate
    detail = real[0][1].detail[:: -1 if modality is Modality.PALM else 1]

    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        server(Path(folder), log=log) as running,
        open_site(Settings(data_dir=Path(folder))) as site,
    ):
        size = _add_templates(
            site, modality, 0, [ids[s.person] for s, _ in real], [t for _, t in real]
        )
        photos = [shot.path.read_bytes() for shot, _ in probes[:TIMED]]
        form = {"key": running.key, "cropped": str(cropped)}
        requests = [upload("/v1/identify", modality, photo, **form) for photo in photos]
        for wanted in map(int, sizes.split(",")):
            while (count := min(CHUNK, wanted - size)) > 0:
                noise = rng.standard_normal((count, len(mean)), np.float32)
                synthetic: Floats = mean + noise @ cholesky.T.astype(np.float32)
                synthetic /= np.linalg.norm(synthetic, axis=1, keepdims=True)
                nearer += (probe_vectors @ synthetic.T > mates).sum(1)
                people = [UUID(int=2**32 + (size + n) // SAMPLES_EACH) for n in range(count)]
                size = _add_templates(
                    site, modality, size, people, [Template(v, detail) for v in synthetic]
                )
            with site.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as admin:
                admin.execute(text("VACUUM ANALYZE"))  # as Postgres soon would by itself
                admin.execute(text("CHECKPOINT"))
            timed(running.url, requests[:20], 2)
            alone, busy = timed(running.url, requests), timed(running.url, requests, 4)
            print(
                f"{size} templates: {alone}; 4 clients: {busy.per_second:.1f} a second;",
                end=" ",
            )
            print(f"the server holds {running.memory_mb():.0f} MB", flush=True)
        exact = [
            pair
            for pair, ahead in zip(probes, nearer, strict=True)
            if ahead < SEARCH.shortlist_size
        ]
        found = sum(
            _owner_is_shortlisted(site, modality, probe, ids[shot.person]) for shot, probe in exact
        )
    print(f"Of {len(probes)} mates, exact search finds {len(exact)}; the server {found} of those")


def _add_templates(
    site: Site, modality: Modality, size: int, people: list[UUID], templates: list[Template]
) -> int:
    samples = [UUID(int=size + number) for number in range(len(people))]
    with site.transaction(lock_gallery=True) as transaction:
        values = {"people": people, "samples": samples, "modality": modality.value}
        for statement in (_PEOPLE, _SAMPLES):
            transaction.session.execute(text(statement), values)
        version = gallery_states(transaction.connection)[modality].version
        gallery = Gallery(transaction.connection, transaction.secrets.vault, version)
        gallery.add(list(zip(samples, people, strict=True)), templates)
    return size + len(people)


def _owner_is_shortlisted(site: Site, modality: Modality, probe: Template, owner: UUID) -> bool:
    with site.snapshot() as session:
        state, vault = gallery_states(driver(session))[modality], site.secrets(session).vault
        gallery = Gallery(driver(session), vault, state.version, state.size)
        return owner in dict(
            gallery.nearest(
                probe.vector[None], SEARCH.shortlist_size, Matcher.COSINE, approximate=True
            )
        )
