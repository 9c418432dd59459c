"""Templates kept on disk between evaluations."""

import hashlib
from pathlib import Path
from uuid import uuid4

import numpy as np
from safetensors.numpy import load, save

import app.biometrics
from app.biometrics.template import Template

Feature = Template | str  # a refusal's code, if the photo is unusable


class FeatureCache:
    """The key is a hash of the photo and the extraction code, so no entry can be out of date."""

    def __init__(self, folder: Path) -> None:
        code, root = hashlib.sha256(), Path(app.biometrics.__file__).parent
        for file in [*sorted(root.rglob("*.py")), root / "weights" / "eye_corners.safetensors"]:
            code.update(file.read_bytes())
        self._code, self._folder = code, folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # templates are personal data

    def file(self, photo: bytes, treatment: str) -> Path:
        digest = self._code.copy()
        digest.update(treatment.encode() + b"\0" + photo)
        return self._folder / digest.hexdigest()[:40]


def read(file: Path) -> Feature:
    arrays = load(file.read_bytes())
    if "refusal" in arrays:
        return arrays["refusal"].tobytes().decode()
    detail, partial = arrays["detail"].tobytes(), bool(arrays["partial"])
    return Template(arrays["vector"], detail, partial, arrays.get("views"))


def write(file: Path, feature: Feature) -> None:
    arrays: dict[str, np.ndarray]
    if isinstance(feature, str):
        arrays = {"refusal": np.frombuffer(feature.encode(), np.uint8)}
    else:
        detail = np.frombuffer(feature.detail, np.uint8)
        arrays = {"vector": feature.vector, "detail": detail, "partial": np.array(feature.partial)}
        if feature.views is not None:
            arrays["views"] = feature.views
    temporary = file.with_name(uuid4().hex)
    temporary.write_bytes(save(arrays))
    temporary.replace(file)
