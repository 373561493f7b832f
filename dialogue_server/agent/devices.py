import ctypes
import sys
from importlib.util import find_spec

from dialogue_server.settings import Device
from model_kit.errors import SetupError


def has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def resolve_device(device: Device) -> str:
    if device == "cpu":
        return "cpu"
    if has_torch() and _has_driver():
        import torch  # only here: serving on a CPU does without it

        if torch.cuda.is_available():
            return "cuda"
    if device == "cuda":
        raise SetupError(
            "No CUDA device is usable: install the `torch` extra with a CUDA build of torch, "
            "or use --device cpu."
        )
    return "cpu"


def _has_driver() -> bool:
    """Asking torch would cost seconds and 200 MB on a machine that has no GPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
