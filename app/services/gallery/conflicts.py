"""Checking that a new sample is nobody else's, and that it fits the person's other samples."""

from collections.abc import Sequence
from uuid import UUID

from app.biometrics.matching.decision import within_risk
from app.biometrics.matching.search import Probe
from app.biometrics.pipeline import Pipeline
from app.biometrics.region import Modality
from app.biometrics.template import Template
from app.services.gallery.errors import DuplicateBiometric, InconsistentSample
from app.services.gallery.schemas import Hand

MAX_INSTANCES = {Modality.PALM: 2, Modality.PERIOCULAR: 1}  # two palms, and one pair of eyes


def check_not_duplicate(probe: Probe[UUID], person_id: UUID | None, risk: float) -> None:
    """Raise if the probe matches anybody but this person. Without a calibration, nothing does."""
    if probe.pipeline.calibration:
        evidence = probe.identify(risk, excluding=person_id)
        for _, other_person_id in within_risk([evidence], risk):
            raise DuplicateBiometric(probe.pipeline.recipe.modality, other_person_id)


def check_consistent(
    pipeline: Pipeline,
    new: Template,
    hand: Hand | None,
    enrolled: Sequence[tuple[str | None, Template]],
) -> None:
    """Raise if `new` is not the named hand, or would be a third palm or a second pair of eyes.

    `enrolled` holds the hand and template of each of the person's samples, oldest first.
    """
    modality, calibration = pipeline.recipe.modality, pipeline.calibration
    if not (calibration and enrolled):
        return

    def resembles_any(template: Template, others: Sequence[Template]) -> bool:
        if not others:
            return False
        return bool(pipeline.compare_fully(template, others).max() >= calibration.contradiction)

    templates = [template for _, template in enrolled]
    same_hand = [template for side, template in enrolled if hand and side == hand]
    other_hand = [template for side, template in enrolled if hand and side not in (hand, None)]
    if same_hand and not resembles_any(new, same_hand):
        raise InconsistentSample(modality, f"is unlike the person's other {hand} palms")
    if not same_hand and resembles_any(new, other_hand):
        raise InconsistentSample(modality, "is the person's other hand")
    if not resembles_any(new, templates):
        # A sample that resembles no earlier one shows a further palm, or pair of eyes.
        instances = sum(
            not resembles_any(templates[n], templates[:n]) for n in range(len(templates))
        )
        if instances >= MAX_INSTANCES[modality]:
            raise InconsistentSample(modality, "is unlike the person's others")
