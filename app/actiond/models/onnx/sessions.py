"""onnxruntime sessions, set up for a pool of single-threaded workers."""

from pathlib import Path

import onnxruntime


def open_session(path: Path | bytes, *, brief: bool = False) -> onnxruntime.InferenceSession:
    """A session that computes on its caller's thread, so that all workers share one copy of the weights.

    A `brief` one opens at once, and is somewhat slower to run.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.disable_prepacking", str(int(brief)))
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
