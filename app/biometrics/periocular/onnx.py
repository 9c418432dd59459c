"""A third-party ONNX face embedder that is given only the band around the eyes."""

from collections.abc import Sequence
from pathlib import Path
from typing import override

import numpy as np
from pydantic import Field

from app.biometrics import hub
from app.biometrics.geometry import Window
from app.biometrics.image import Pixels
from app.biometrics.method import Options, Runtime, VersionInputs
from app.biometrics.onnx_runtime import open_session
from app.biometrics.periocular.eyes import PATCH_PX, Eyes
from app.biometrics.periocular.parameters import EYE_PATCH, ONNX_FACE
from app.biometrics.periocular.pooling import PoolingMethod
from app.biometrics.region import Region
from app.biometrics.template import Missing, Template
from app.biometrics.weights import Weights
from app.errors import SetupError

# The visible area, in eye spacings from the point between the eyes. Our own patches cover the same.
ABOVE = EYE_PATCH.eye_row_px / EYE_PATCH.spacing_px
BELOW = (PATCH_PX - EYE_PATCH.eye_row_px) / EYE_PATCH.spacing_px
BESIDE = 0.5 + PATCH_PX / 2 / EYE_PATCH.spacing_px


class OnnxOptions(Options):
    model: str = Field(min_length=1)  # a file, a folder with one, or owner/repository/file
    mean: float = 0  # the network gets (level - mean) / deviation. SFace scales internally
    deviation: float = Field(default=1, gt=0)

    @override
    def third_party_weights(self, model_dir: Path) -> Path:
        for place in (Path(self.model).expanduser(), model_dir / self.model):
            files = sorted(place.glob("*.onnx")) if place.is_dir() else [place]
            if len(files) == 1 and files[0].is_file():
                return files[0]
        missing = SetupError(
            f"LINTEL_PERIOCULAR_MODEL: {self.model} is no ONNX file, no folder with just one, and "
            "no owner/repository/file.onnx that Hugging Face gave."
        )
        parts = self.model.split("/", 2)
        if len(parts) < 3 or not parts[0] or parts[0].startswith((".", "~")):
            raise missing
        return hub.download("/".join(parts[:2]), parts[2], missing)

    @override
    def identity(self) -> str:
        """Leaves out the model's path, because the version depends on the file's content."""
        return self.model_dump_json(exclude={"model"})


class OnnxEyes(PoolingMethod):
    options_type = OnnxOptions
    template_inputs = VersionInputs(1, (EYE_PATCH, ONNX_FACE))

    def __init__(self, options: OnnxOptions, weights: Weights, runtime: Runtime) -> None:
        self._options, file = options, options.third_party_weights(runtime.model_dir)
        try:
            self._session = open_session(file)
            (self._input,) = self._session.get_inputs()
            self._channels_first = self._input.shape[1] == 3
            side = self._input.shape[2]
            self._side = side if isinstance(side, int) else ONNX_FACE.default_side_px
            self._embed(np.zeros((self._side, self._side, 3), np.uint8))
        except Exception as error:  # onnxruntime's errors share no narrower base
            cause = str(error).partition("\n")[0]
            raise SetupError(f"{file} does not embed one square RGB image: {cause}") from error

    @override
    def extract(self, regions: Sequence[Region]) -> list[Template]:
        templates = []
        for region in regions:
            eyes = Eyes(region.landmarks, region.unit)
            face = self._face_image(region, eyes)
            vector = self._embed(face) + self._embed(face[:, ::-1])
            vector /= max(np.linalg.norm(vector), 1e-12)
            templates.append(Template(vector, partial=len(eyes.shown) == 1))
        return templates

    @override
    def missing(self, template: Template) -> Missing:
        return Missing.ONE_EYE if template.partial else Missing.NOTHING

    def _face_image(self, region: Region, eyes: Eyes) -> Pixels:
        """The embedder's square input: the eye band in its place on a face, and grey elsewhere."""
        side, spacing = self._side, ONNX_FACE.eye_spacing * self._side
        step = region.unit / spacing
        centre = eyes.above(0) + np.array([0, (0.5 - ONNX_FACE.eye_line) * side * step], np.float32)
        face = Window(centre, 0.0, step, (side, side)).cut(region.pixels)
        origin = np.array([[[ONNX_FACE.eye_line]], [[0.5]]]) * side
        y, x = (np.indices((side, side)) + 0.5 - origin) / spacing
        face[(y < -ABOVE) | (y > BELOW) | (np.abs(x) > BESIDE)] = ONNX_FACE.grey_level
        if len(eyes.shown) == 1:  # mirror the visible eye to replace the missing one
            face = np.where(((x > 0) == eyes.shown[0])[..., None], face, face[:, ::-1])
        return face

    def _embed(self, face: Pixels) -> np.ndarray:
        levels = (face.astype(np.float32) - self._options.mean) / self._options.deviation
        batch = (levels.transpose(2, 0, 1) if self._channels_first else levels)[None]
        outputs = self._session.run(None, {self._input.name: np.ascontiguousarray(batch)})
        return np.asarray(outputs[0], np.float32).ravel()
