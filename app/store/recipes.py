"""Keeping each modality's recipe with the site's data, so that its templates stay comparable."""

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


def find(session: Session, modality: Modality, *, active: bool) -> PipelineRow | None:
    return session.scalar(select(PipelineRow).filter_by(modality=modality, active=active))


def read(connection: Driver, version: str) -> PipelineRow:
    """A copy, which no session tracks."""
    with connection.cursor(binary=True, row_factory=class_row(PipelineRow)) as cursor:
        return next(cursor.execute("SELECT * FROM pipelines WHERE version = %s", [version]))


def add(session: Session, vault: Vault, recipe: Recipe) -> PipelineRow:
    """It is not active yet."""
    row = PipelineRow(
        version=recipe.version,
        modality=recipe.modality,
        active=False,
        method=recipe.method,
        family=recipe.family,
        weights=save(dict(recipe.weights)),
    )
    row.fitted = vault.seal(save(dict(recipe.fitted)), place_of(row))
    session.add(row)
    session.flush()
    return row


def recipe_of(vault: Vault, row: PipelineRow) -> Recipe:
    fitted = load(vault.open(row.fitted, place_of(row)))
    return Recipe(Modality(row.modality), row.method, row.family, load(row.weights), fitted)


def calibration_of(row: PipelineRow) -> Calibration | None:
    return Calibration.model_validate(row.calibration) if row.calibration else None


def place_of(row: PipelineRow) -> str:
    return f"fit of {row.version}"
