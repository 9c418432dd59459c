"""ONNX Runtime on one CPU thread, with its telemetry off. Nothing else may import it."""

import os
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import torch

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # otherwise it sends telemetry on import

import onnxruntime
from onnxruntime.quantization import QuantType, quantize_static
from onnxruntime.quantization.quant_utils import add_pre_process_metadata

IN_INT8 = ["Conv", "Relu", "MaxPool", "Add", "MatMul"]
HAS_VNNI = any(map(torch.cpu.get_capabilities().get, ["avx512_vnni", "avx_vnni"]))


def open_session(model: Path | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.enable_cpu_mem_arena = False  # it would keep the largest batch's memory for ever
    if not HAS_VNNI:  # without VNNI, the fastest int8 multiplication overflows
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def quantised(model: bytes, typical: Mapping[str, np.ndarray]) -> bytes:
    """Convert to int8 from the first convolution on. The `typical` inputs set the ranges."""
    parsed, batches = onnx.load_from_string(model), iter([typical])
    add_pre_process_metadata(parsed)  # the exporter has already merged the batch norms
    steps = dropwhile(lambda node: node.op_type != "Conv", parsed.graph.node)
    with TemporaryDirectory() as folder:
        quantize_static(
            parsed,
            file := Path(folder, "model.onnx"),
            SimpleNamespace(get_next=lambda: next(batches, None)),
            op_types_to_quantize=IN_INT8,
            nodes_to_quantize=[node.name for node in steps if node.op_type in IN_INT8],
            per_channel=True,
            activation_type=QuantType.QUInt8,
        )
        return file.read_bytes()
