"""Running a torch function as one ONNX graph. On a CPU, small steps are mostly call overhead."""

import hashlib
import logging
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from uuid import uuid4

import numpy as np
import torch
from torch import Tensor, nn

from app.biometrics.onnx_runtime import open_session, quantised
from app.biometrics.weights import Weights, digest
from app.settings import CACHE_DIR

Function = Callable[..., Tensor]

GRAPHS = CACHE_DIR / "graphs"  # exporting takes seconds for each, so it is done once
LIBRARIES = ("torch", "onnx", "onnxscript", "onnxruntime")
_EXPORTING = Lock()  # the exporter keeps its state in globals


class _Exportable(nn.Module):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self._function = (function,)  # hidden from `nn.Module`, so that weights become constants

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._function[0](*inputs)


def compile_graph(
    name: str, function: Function, weights: Weights, *examples: Tensor, int8: bool = False
) -> Function:
    """Return an equivalent of `function` that runs in ONNX Runtime.

    `function` must take the same steps for all inputs, which may vary in size only along their
    first axis. It must depend only on this package's code and the `weights`. For `int8`, the
    examples must cover the range of real inputs.

    On a GPU it is returned unchanged, because batching already spreads the overhead of each step.
    """
    if examples[0].device.type != "cpu":
        return function
    file = GRAPHS / f"{name}-{digest(_code_digest(), weights)}.onnx"
    with _EXPORTING:
        try:
            session = open_session(file.read_bytes())
        except Exception:  # missing or damaged: onnxruntime's errors share no narrower base
            graph = _export(function, examples, int8)
            session = open_session(graph)
            _save_to_cache(graph, file)
    return lambda *inputs: torch.from_numpy(session.run(None, _named_inputs(inputs))[0])


def _named_inputs(inputs: Sequence[Tensor]) -> dict[str, np.ndarray]:
    return {f"input{number}": tensor.numpy() for number, tensor in enumerate(inputs)}


def _export(function: Function, examples: Sequence[Tensor], int8: bool) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Exportable(function).eval(),
            # Doubled, because the exporter treats an axis of size 1 as fixed.
            tuple(torch.cat([tensor, tensor]) for tensor in examples),
            input_names=list(_named_inputs(examples)),
            dynamic_shapes=(tuple({0: torch.export.Dim.DYNAMIC} for _ in examples),),
            # Its optimiser drops tiny addends, such as those that prevent a division by 0. Only
            # int8 needs it, to merge the batch norms.
            optimize=int8,
            verbose=False,
        )
    assert program is not None
    graph: bytes = program.model_proto.SerializeToString()
    return quantised(graph, _named_inputs(examples)) if int8 else graph


def _save_to_cache(graph: bytes, file: Path) -> None:
    with suppress(OSError):  # with a read-only cache, every start exports again
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{uuid4().hex}")
        draft.write_bytes(graph)
        draft.replace(file)


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    code = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()
    return " ".join([code, *map(version, LIBRARIES)])
