"""Keeping each modality's recipe with the site's data, so that its templates stay comparable."""

from safetensors.torch import load, save
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.biometrics.matching.calibration import Calibration
from app.biometrics.recipe import Recipe
from app.biometrics.region import Modality
from app.store.tables import PipelineRow
from app.store.vault import Vault


def active(session: Session, modality: Modality) -> PipelineRow | None:
    return session.scalar(select(PipelineRow).where(PipelineRow.modality == modality))


def replace(session: Session, vault: Vault, recipe: Recipe) -> PipelineRow:
    """Drop the modality's templates with their recipe, and store this one."""
    session.execute(delete(PipelineRow).where(PipelineRow.modality == recipe.modality))
    row = PipelineRow(
        version=recipe.version,
        modality=recipe.modality,
        method=recipe.method,
        family=recipe.family,
        weights=save(dict(recipe.weights)),
        fitted=vault.seal(save(dict(recipe.fitted)), f"fit of {recipe.version}"),
    )
    session.add(row)
    session.flush()
    return row


def recipe_of(vault: Vault, row: PipelineRow) -> Recipe:
    fitted = load(vault.open(row.fitted, f"fit of {row.version}"))
    return Recipe(Modality(row.modality), row.method, row.family, load(row.weights), fitted)


def calibration_of(row: PipelineRow) -> Calibration | None:
    return Calibration.model_validate(row.calibration) if row.calibration else None
