"""onnxruntime sessions, set up for a pool of single-threaded workers."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

PROBE = Path(__file__).with_name("int8-probe.onnx")
"""One `MatMulInteger` by a 64 x 16 matrix of 127s. It ships ready-made, since `onnx` takes half a second to import."""


def open_session(path: Path | bytes, *, brief: bool = False) -> onnxruntime.InferenceSession:
    """A session that computes on its caller's thread, so that all workers share one copy of the weights.

    A `brief` one opens at once, and is somewhat slower to run.
    """
    options = _options()
    options.add_session_config_entry("session.disable_prepacking", str(int(brief)))
    if int8_saturates():
        options.add_session_config_entry("session.x64quantprecision", "1")  # uint8 weights: right, but slower
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@cache
def int8_saturates() -> bool:
    """Whether uint8 x int8 products overflow on this processor, as they do on x86 without VNNI."""
    session = onnxruntime.InferenceSession(PROBE, _options(), providers=["CPUExecutionProvider"])
    return bool((session.run(None, {"x": np.full((4, 64), 255, np.uint8)})[0] != 64 * 255 * 127).any())


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return options
