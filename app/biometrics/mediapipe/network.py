"""One TFLite network, callable from any thread."""

from pathlib import Path
from queue import Empty, SimpleQueue

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from app.biometrics.geometry import Window
from app.biometrics.image import Floats, Pixels
from app.biometrics.mediapipe.files import read_model
from app.stopwatch import stage


class Network:
    """An interpreter serves one call at a time, so each concurrent caller borrows its own."""

    def __init__(self, folder: Path, name: str, black: float = 0.0) -> None:
        """`black` is the input value of level 0; level 255 is always 1."""
        self._model = read_model(folder, name)
        self._black = black
        self._idle: SimpleQueue[Interpreter] = SimpleQueue()
        first = self._new_interpreter()
        (image,) = first.get_input_details()
        self.side: int = int(image["shape"][1])
        self._input = image["index"]
        self._outputs = [output["index"] for output in first.get_output_details()]
        self._idle.put(first)

    def _new_interpreter(self) -> Interpreter:
        interpreter = Interpreter(model_content=self._model, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter

    def __call__(self, image: Pixels, window: Window) -> list[Floats]:
        """Run on a window of `side` x `side` pixels, and return the outputs without batch axis."""
        levels = window.cut(image, cv2.BORDER_CONSTANT)[None].astype(np.float32)
        levels *= (1 - self._black) / 255
        levels += self._black
        with stage("detect"):
            return self.run(levels)

    def run(self, levels: Floats) -> list[Floats]:
        try:
            interpreter = self._idle.get_nowait()
        except Empty:
            interpreter = self._new_interpreter()
        interpreter.set_tensor(self._input, levels)
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index)[0] for index in self._outputs]
        self._idle.put(interpreter)
        return outputs
