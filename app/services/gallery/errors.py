"""The errors of the gallery feature."""

from uuid import UUID

from app.biometrics.region import Modality
from app.errors import Conflict, NotFound


class DuplicateBiometric(Conflict):
    def __init__(self, modality: Modality, other_person_id: UUID) -> None:
        detail = f"This {modality} sample matches somebody else's. Check whose photo it is."
        super().__init__("duplicate_biometric", detail, other_person_id=str(other_person_id))


class InconsistentSample(Conflict):
    def __init__(self, modality: Modality, problem: str) -> None:
        detail = f"This {modality} sample {problem}. Check whose photo it is."
        super().__init__("inconsistent_sample", detail)


class TooManySamples(Conflict):
    def __init__(self, modality: Modality, limit: int) -> None:
        detail = f"A person has at most {limit} {modality} samples. Delete some first."
        super().__init__("too_many_samples", detail)


class ConsentWithdrawn(Conflict):
    def __init__(self) -> None:
        detail = "This person withdrew consent. Record their new consent first."
        super().__init__("consent_withdrawn", detail)


class SampleNotFound(NotFound):
    def __init__(self) -> None:
        super().__init__("sample_not_found", "That person has no sample with that id.")


class VersionChanged(Conflict):
    def __init__(self) -> None:
        super().__init__("version_changed", "The gallery's version changed meanwhile. Try again.")
