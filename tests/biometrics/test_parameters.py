"""Every tunable number is a parameter, and every parameter is part of a version."""

import ast
import dataclasses
from pathlib import Path

import pytest

from app import biometrics
from app.biometrics import parameters as shared
from app.biometrics import recipe
from app.biometrics.matching import parameters as matching
from app.biometrics.palm import parameters as palm
from app.biometrics.periocular import parameters as periocular
from app.biometrics.region import Modality
from app.settings import Settings

STAGES = {
    name: value
    for module in (shared, matching, palm, periocular)
    for name, value in vars(module).items()
    if dataclasses.is_dataclass(value) and not isinstance(value, type)
}
# These stages make templates. A change to any other must not make a site re-embed.
TEMPLATE_STAGES = {
    *("FILTERS", "LINE_FEATURES", "INK_MASK", "PAPER_FILTERS"),
    *("EYE_PATCH", "ROIS", "FUSION", "ONNX_FACE"),
}
# Numbers that are not tuned: shapes of networks and stored data, indexes, and limits on resources.
FIXED_NUMBERS = {
    "histograms.py": "BINS EPSILON",
    "image.py": "MAX_PIXELS",
    "pipeline.py": "BATCH GPU_BATCH",
    "recipe.py": "LOCATOR_INPUTS MATCHING_INPUTS",
    "region.py": "BLANK",
    "tensors.py": "M_TRIM_THRESHOLD M_MMAP_THRESHOLD",
    "liveness/hand.py": "KNUCKLES MIDDLE_JOINTS SIGNS",
    "liveness/head.py": "FOREHEAD CHIN YAW PITCH",
    "matching/calibration.py": "DECADES",
    "matching/strangers.py": "GALLERIES",
    "palm/aligned.py": "CELL_PX GRID",
    "palm/fields.py": "POOL_PX POINTS BLOCKS BLOCK",
    "palm/filters.py": "PALM_PX PAD_PX SIDE_PX ORIENTATIONS",
    "palm/hand.py": "WRIST INDEX_KNUCKLE MIDDLE_KNUCKLE LITTLE_KNUCKLE PALM_POINTS FINGERTIPS",
    "palm/locate.py": "ANCHORS",
    "periocular/backbones.py": "IMAGENET_MEAN IMAGENET_DEVIATION",
    "periocular/corners.py": "VIEW_SIZE STRIDE_PX PRESENT HIDDEN SPACING CORNERS CHANNELS",
    "periocular/distortion.py": "INPUT_SIZE",
    "periocular/eyes.py": "PATCH_PX",
    "periocular/face.py": "CORNERS LEFT_TO_RIGHT QUARTER_TURNS",
    "periocular/fused.py": "NO_BROWS_BYTE DISTORTION_BYTE HEADER_BYTES BYTE_LEVELS",
    "periocular/gender.py": "FILTERS",
    "periocular/network.py": "EMBEDDING_SIZE ACTIVITY_SIZE",
    "periocular/onnx.py": "BESIDE",
    "periocular/orientation.py": "VIEW_SIZE",
    "periocular/rois.py": "ROI_PX",
}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Gives every method's template version and scoring digest, without reading weights."""
    (embedder := tmp_path_factory.mktemp("models") / "embedder.onnx").touch()
    options = {"onnx": f":model={embedder}", "hog-cnn-gender": ":features=hog"}
    methods = [
        (modality, name + options.get(name, ""))
        for modality in Modality
        for name in recipe.METHODS[modality]
    ]
    settings = Settings(research_weights=False)
    return lambda: (
        [recipe.family_of(*method, {}, embedder.parent) for method in methods],
        [recipe.scoring_digest_of(*method, settings) for method in methods],
    )


@pytest.mark.parametrize("name", STAGES)
def test_changing_any_one_parameter_changes_the_right_version(versions, name):
    stage, (templates, scoring) = STAGES[name], versions()
    for field in dataclasses.fields(stage):
        value = getattr(stage, field.name)
        object.__setattr__(stage, field.name, (value, "changed"))
        try:
            new_templates, new_scoring = versions()
        finally:
            object.__setattr__(stage, field.name, value)
        assert (new_templates != templates) == (name in TEMPLATE_STAGES), field.name
        assert (new_scoring != scoring) == (name not in TEMPLATE_STAGES), field.name


def test_no_tunable_number_is_a_plain_constant():
    folder, strays = Path(biometrics.__file__).parent, []
    for file in folder.rglob("*.py"):
        if file.name in ("parameters.py", "replay.py"):  # the replay check gives no score
            continue
        path = file.relative_to(folder).as_posix()
        for statement in ast.parse(file.read_text()).body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and holds_number(statement):
                nodes = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
                names = {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
                unknown = names - set(FIXED_NUMBERS.get(path, "").split())
                strays += [f"{path}: {name}" for name in unknown if name.isupper()]
    assert strays == []


def holds_number(statement):
    constants = (node.value for node in ast.walk(statement) if isinstance(node, ast.Constant))
    return any(isinstance(value, int | float | complex) for value in constants)
