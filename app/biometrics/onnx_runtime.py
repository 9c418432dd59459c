"""ONNX Runtime on one CPU thread, with its telemetry off."""

import os
from pathlib import Path
from typing import Any


def open_session(model: Path | bytes) -> Any:
    """The library reports to its makers as it loads, unless this variable is set before."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.enable_cpu_mem_arena = False  # it would keep the largest batch's memory for ever
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
