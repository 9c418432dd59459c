"""The `pipelines` table. A site stores each recipe that its templates were made with."""

from typing import NamedTuple
from uuid import UUID

from psycopg.rows import class_row
from safetensors.torch import load, save
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.biometrics.matching.calibration import Calibration
from app.biometrics.recipe import Recipe
from app.biometrics.region import Modality
from app.store.direct import Driver
from app.store.tables import PipelineRow
from app.store.vault import Vault

_GALLERY_STATES = """
    SELECT modality, version, calibration_id, size, generation, key_fingerprint, secrets
    FROM pipelines, site WHERE active"""


class GalleryState(NamedTuple):
    """Two databases in the same state give the same search results."""

    version: str
    calibration_id: UUID | None
    size: int
    generation: int  # grows with every change to the templates
    key_fingerprint: bytes
    secrets: bytes  # encrypted


def gallery_states(connection: Driver) -> dict[str, GalleryState]:
    """Of each modality's active version."""
    found = connection.execute(_GALLERY_STATES, binary=True)
    return {row[0]: GalleryState(*row[1:]) for row in found}


def find_active(session: Session, modality: Modality) -> PipelineRow | None:
    return session.scalar(select(PipelineRow).filter_by(modality=modality, active=True))


def find_pending(session: Session, modality: Modality) -> PipelineRow | None:
    """The version into which the gallery is being re-embedded."""
    return session.scalar(select(PipelineRow).filter_by(modality=modality, active=False))


def list_pipelines(session: Session) -> list[PipelineRow]:
    return list(session.scalars(select(PipelineRow).order_by(PipelineRow.modality)))


def read(connection: Driver, version: str) -> PipelineRow:
    """A copy of the row. Changes to it are not saved."""
    with connection.cursor(binary=True, row_factory=class_row(PipelineRow)) as cursor:
        return next(cursor.execute("SELECT * FROM pipelines WHERE version = %s", [version]))


def add_pending(session: Session, vault: Vault, recipe: Recipe) -> None:
    row = PipelineRow(
        version=recipe.version,
        modality=recipe.modality,
        active=False,
        method=recipe.method,
        family=recipe.family,
        scoring_digest=recipe.scoring_digest,
        weights=save(dict(recipe.weights)),
    )
    row.fitted = vault.encrypt(save(dict(recipe.fitted)), encryption_context(row))
    session.add(row)
    session.flush()


def recipe_of(vault: Vault, row: PipelineRow) -> Recipe:
    weights, fitted = load(row.weights), load(vault.decrypt(row.fitted, encryption_context(row)))
    return Recipe(
        Modality(row.modality), row.method, row.family, weights, row.scoring_digest, fitted
    )


def calibration_of(row: PipelineRow) -> Calibration | None:
    return Calibration.model_validate(row.calibration) if row.calibration else None


def encryption_context(row: PipelineRow) -> str:
    return f"fit of {row.version}"
