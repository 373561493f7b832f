from pathlib import Path

from onnxruntime import InferenceSession, SessionOptions


def open_session(path: Path, threads: int) -> InferenceSession:
    """`threads` of 0 means one for each core."""
    options = SessionOptions()
    options.intra_op_num_threads = threads
    # Each model has its own threads. Left spinning, they would starve the next model's.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return InferenceSession(path, options, providers=["CPUExecutionProvider"])
