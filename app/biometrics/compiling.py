"""Running a torch function as one graph, since on a CPU small steps cost more than their sums."""

import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn

from app.biometrics.onnx_runtime import open_session, quantised

Function = Callable[..., Tensor]

_EXPORTING = Lock()  # the exporter keeps its state in globals


class _Traceable(nn.Module):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self._function = (function,)  # hidden from `nn.Module`, so that weights become constants

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._function[0](*inputs)


def compiled(function: Function, *examples: Tensor, int8: bool = False) -> Function:
    """`function` must take the same steps for any inputs, which vary only along their first axis.
    For `int8`, the examples must span what it will see.

    On a GPU it is left as it is, since batches already share out the cost of its steps.
    """
    if examples[0].device.type != "cpu":
        return function
    names, model = [f"input{number}" for number in range(len(examples))], BytesIO()

    def fed(inputs: Sequence[Tensor]) -> dict[str, np.ndarray]:
        return {name: one.numpy() for name, one in zip(names, inputs, strict=True)}

    # The tracing exporter takes a tenth of a second. The newer one would double the start-up.
    with _EXPORTING, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Traceable(function),
            examples,
            model,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes={name: [0] for name in names},
            dynamo=False,
        )
    session = open_session(quantised(model.getvalue(), fed(examples)) if int8 else model.getvalue())
    return lambda *inputs: torch.from_numpy(session.run(None, fed(inputs))[0])
