"""The list of methods, and the versions that say which templates and calibrations are valid."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from app.biometrics import weights
from app.biometrics.matching.parameters import COHORT, CURVE, DECISION, SEARCH
from app.biometrics.mediapipe.files import SHA256
from app.biometrics.method import Method, Options, VersionInputs
from app.biometrics.palm.aligned import AlignedLines
from app.biometrics.palm.paper import Hog, Hol, Ihol
from app.biometrics.palm.parameters import HAND_DETECTION, PALM_REGION
from app.biometrics.parameters import DECODING, DETECTION, EXPOSURE
from app.biometrics.periocular.fused import FusedEyes
from app.biometrics.periocular.onnx import OnnxEyes
from app.biometrics.periocular.paper import HogCnnGender
from app.biometrics.periocular.parameters import EYE_REGION, FACE_DETECTION
from app.biometrics.region import Modality
from app.biometrics.weights import Weights, digest
from app.errors import LintelError, SetupError
from app.settings import Settings

METHODS: dict[Modality, dict[str, type[Method]]] = {
    Modality.PALM: {"default": AlignedLines, "ihol": Ihol, "hol": Hol, "hog": Hog},
    Modality.PERIOCULAR: {"default": FusedEyes, "onnx": OnnxEyes, "hog-cnn-gender": HogCnnGender},
}


# Regions are stored as they were cut, so a change to the locator affects only the scoring version.
LOCATOR_INPUTS = {
    Modality.PALM: VersionInputs(1, (DECODING, DETECTION, EXPOSURE, HAND_DETECTION, PALM_REGION)),
    Modality.PERIOCULAR: VersionInputs(
        1, (DECODING, DETECTION, EXPOSURE, FACE_DETECTION, EYE_REGION)
    ),
}
LOCATOR_WEIGHTS: dict[Modality, list[str]] = {
    Modality.PALM: [],
    Modality.PERIOCULAR: ["eye_corners", "eye_orientation"],
}
MATCHING_INPUTS = VersionInputs(1, (SEARCH, COHORT, CURVE, DECISION))


@dataclass(frozen=True)
class Recipe:
    """All that is needed to load a pipeline."""

    modality: Modality
    method: str  # a name of METHODS, then any options: `ihol:cell=8`
    family: str  # the template version without `fitted`; see `family_of`
    weights: Weights
    scoring_digest: str  # see `scoring_digest_of`
    fitted: Weights = field(default_factory=dict)  # learned from one site's gallery

    @property
    def version(self) -> str:
        """The template version. Only templates of the same version can be compared."""
        return f"{self.family}-{digest('', self.fitted)}" if self.fitted else self.family

    @property
    def scoring_version(self) -> str:
        """A calibration is valid for one scoring version. It changes whenever `version` does."""
        return f"{self.version}/{self.scoring_digest}"


def shipped_recipe(modality: Modality, method: str, settings: Settings) -> Recipe:
    """The method's recipe in this release. The settings decide what `default` means."""
    if method == "default" and modality is Modality.PERIOCULAR and settings.periocular_model:
        method = f"onnx:model={settings.periocular_model}"
    if method == "default" and modality is Modality.PALM and not settings.research_weights:
        method = "default:shortlist=training-free"
    files = parse_method(modality, method)[1].weight_files()
    if files and not settings.research_weights:
        raise SetupError(
            f"LINTEL_RESEARCH_WEIGHTS is false, but the {modality} method {method!r} has such "
            "weights. For eyes, name another embedder in LINTEL_PERIOCULAR_MODEL."
        )
    tensors = weights.read_shipped(files)
    family = family_of(modality, method, tensors, settings.model_dir)
    return Recipe(modality, method, family, tensors, scoring_digest_of(modality, method, settings))


def family_of(modality: Modality, method: str, tensors: Weights, model_dir: Path) -> str:
    """A name that identifies the method, its options, its `template_inputs` and its weights."""
    method_type, options = parse_method(modality, method)
    identity = f"{method_type.template_inputs!r} {options.identity()}"
    if third_party := options.third_party_weights(model_dir):
        with third_party.open("rb") as file:
            identity += hashlib.file_digest(file, "sha256").hexdigest()
    return f"{modality}-{method.partition(':')[0]}-{digest(identity, tensors)}"


def scoring_digest_of(modality: Modality, method: str, settings: Settings) -> str:
    """A hash of everything that affects scores but leaves stored templates valid."""
    method_type = parse_method(modality, method)[0]
    inputs = LOCATOR_INPUTS[modality], method_type.scoring_inputs, MATCHING_INPUTS
    files = LOCATOR_WEIGHTS[modality] if settings.research_weights else []
    identity = repr((inputs, method_type.site_calibration, sorted(SHA256.values())))
    return digest(identity, weights.read_shipped(files))


def parse_method(modality: Modality, method: str) -> tuple[type[Method], Options]:
    name, _, option_text = method.partition(":")
    if not (kind := METHODS[modality].get(name)):
        known = ", ".join(METHODS[modality])
        raise LintelError(
            "unknown_method", f"There is no {modality} method {name!r}. Use one of: {known}."
        )
    pairs = [option.partition("=") for option in option_text.split(",") if option]
    try:
        return kind, kind.options_type(**{key.strip(): value.strip() for key, _, value in pairs})
    except ValidationError as error:
        fault, known = error.errors()[0], ", ".join(kind.options_type.model_fields) or "none"
        detail = f"In {method!r}, {fault['loc'][0]}: {fault['msg']}. Its options: {known}."
        raise LintelError("unknown_method", detail) from error
