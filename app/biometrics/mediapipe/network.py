"""One TFLite network, callable from any thread."""

from pathlib import Path
from queue import Empty, SimpleQueue

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import BuiltinOperator, Model

from app.biometrics.geometry import Window
from app.biometrics.image import Floats, Pixels
from app.biometrics.mediapipe.files import read_model
from app.stopwatch import stage


class Network:
    """An interpreter serves one call at a time, so each concurrent caller borrows its own."""

    def __init__(self, folder: Path, name: str, black: float = 0.0, scale: float = 1.0) -> None:
        """`black` is the input value of level 0; level 255 is always 1.

        A detector is fully convolutional, so its input size can be multiplied by `scale`.
        """
        self._model, self._scale = _rescaled(read_model(folder, name), scale), scale
        self._levels = np.linspace(black, 1, 256, dtype=np.float32)
        self._idle: SimpleQueue[Interpreter] = SimpleQueue()
        first = self._new_interpreter()
        (image,) = first.get_input_details()
        self.side: int = int(image["shape"][1])
        self._input = image["index"]
        self._outputs = [output["index"] for output in first.get_output_details()]
        self._idle.put(first)

    def _new_interpreter(self) -> Interpreter:
        interpreter = Interpreter(model_content=self._model, num_threads=1)
        (image,) = interpreter.get_input_details()
        side = round(image["shape"][1] * self._scale)
        interpreter.resize_tensor_input(image["index"], [1, side, side, 3])
        interpreter.allocate_tensors()
        return interpreter

    def __call__(self, image: Pixels, window: Window) -> list[Floats]:
        """Run on a window of `side` x `side` pixels, and return the outputs without batch axis."""
        levels = cv2.LUT(window.cut(image, cv2.BORDER_CONSTANT), self._levels)[None]
        with stage("detect"):
            return self.run(levels)

    def run(self, levels: np.ndarray) -> list[Floats]:
        try:
            interpreter = self._idle.get_nowait()
        except Empty:
            interpreter = self._new_interpreter()
        interpreter.set_tensor(self._input, levels)
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index)[0] for index in self._outputs]
        self._idle.put(interpreter)
        return outputs


def _rescaled(file: bytes, scale: float) -> bytes:
    """Edit a model for an input of another scale. Only its upsampling sizes must change."""
    model = Model.GetRootAs(edited := bytearray(file))
    graph = model.Subgraphs(0)
    for step in map(graph.Operators, range(graph.OperatorsLength() if scale != 1 else 0)):
        if model.OperatorCodes(step.OpcodeIndex()).BuiltinCode() == BuiltinOperator.RESIZE_BILINEAR:
            size = model.Buffers(graph.Tensors(step.Inputs(1)).Buffer()).DataAsNumpy().view("<i4")
            size[:] = (size * scale).round()
    return bytes(edited)
