"""Open an exported graph in ONNX Runtime."""

from pathlib import Path
from typing import Any

from crossfind.errors import UnavailableError


def open_session(path: Path, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows, whose tracing has no variable
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # a plan is kept for every input shape, and ours are endless
    options.add_session_config_entry("session.force_spinning_stop", "1")  # free the cores between runs
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise UnavailableError(f"could not load {path}; delete its folder to have it made again: {error}") from error
