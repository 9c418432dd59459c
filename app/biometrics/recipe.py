"""Everything that decides what a template means, and the version that names it."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from app.biometrics import weights
from app.biometrics.method import Method, Options
from app.biometrics.palm.aligned import AlignedLines
from app.biometrics.palm.paper import Hog, Hol, Ihol
from app.biometrics.periocular.fused import FusedEyes
from app.biometrics.periocular.onnx import OnnxEyes
from app.biometrics.periocular.paper import HogCnnGender
from app.biometrics.region import Modality
from app.biometrics.weights import Weights, digest
from app.errors import LintelError, SetupError
from app.settings import Settings

METHODS: dict[Modality, dict[str, type[Method]]] = {
    Modality.PALM: {"default": AlignedLines, "ihol": Ihol, "hol": Hol, "hog": Hog},
    Modality.PERIOCULAR: {"default": FusedEyes, "onnx": OnnxEyes, "hog-cnn-gender": HogCnnGender},
}


@dataclass(frozen=True)
class Recipe:
    modality: Modality
    method: str  # a name of METHODS, then any options: `ihol:cell=8`
    family: str  # names the method, its options, its code's revision and its weights
    weights: Weights
    fitted: Weights = field(default_factory=dict)  # on one site's gallery

    @property
    def version(self) -> str:
        """Templates are comparable only within one version."""
        return f"{self.family}-{digest('', self.fitted)}" if self.fitted else self.family


def shipped_recipe(modality: Modality, method: str, settings: Settings) -> Recipe:
    """The method as this release makes it. The settings say what `default` stands for."""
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
    tensors = weights.shipped(files)
    family = family_of(modality, method, tensors, settings.model_dir)
    return Recipe(modality, method, family, tensors)


def family_of(modality: Modality, method: str, tensors: Weights, model_dir: Path) -> str:
    kind, options = parse_method(modality, method)
    identity = f"{kind.revision} {options.identity()}"
    if outside := options.outside_weights(model_dir):
        with outside.open("rb") as file:
            identity += hashlib.file_digest(file, "sha256").hexdigest()
    return f"{modality}-{method.partition(':')[0]}-{digest(identity, tensors)}"


def parse_method(modality: Modality, method: str) -> tuple[type[Method], Options]:
    name, _, settings = method.partition(":")
    if not (kind := METHODS[modality].get(name)):
        known = ", ".join(METHODS[modality])
        raise LintelError(
            "unknown_method", f"There is no {modality} method {name!r}. Use one of: {known}."
        )
    pairs = [setting.partition("=") for setting in settings.split(",") if setting]
    try:
        return kind, kind.options_type(**{key.strip(): value.strip() for key, _, value in pairs})
    except ValidationError as error:
        fault, known = error.errors()[0], ", ".join(kind.options_type.model_fields) or "none"
        detail = f"In {method!r}, {fault['loc'][0]}: {fault['msg']}. Its options: {known}."
        raise LintelError("unknown_method", detail) from error
