from importlib.util import find_spec

from dialogue_server.settings import Device
from model_kit.errors import SetupError


def has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def resolve_device(device: Device) -> str:
    if device == "cpu":
        return "cpu"
    if has_torch():
        import torch  # only here: serving on a CPU does without it

        if torch.cuda.is_available():
            return "cuda"
    if device == "cuda":
        raise SetupError(
            "No CUDA device is usable: install the `torch` extra with a CUDA build of torch, "
            "or use --device cpu."
        )
    return "cpu"
