"""Safetensors files as float32 numpy arrays."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from model_kit.errors import SetupError

Tensors = dict[str, np.ndarray]
Tokens = list[int]


def load_tensors(path: Path, part: str | None = None) -> tuple[Tensors, dict[str, str]]:
    """Return the tensors and the metadata. With `part`, the file must be our weights for it."""
    fix = f"point to a file written by `empathos train {part}`" if part else "download it again"
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if part and metadata.get("part") != part:
                raise SetupError(f"{path} does not hold {part} weights: {fix}.")
            names = file.keys()
            if any(file.get_slice(name).get_dtype() == "BF16" for name in names):
                import ml_dtypes  # noqa: F401  (teaches numpy that type, and takes a second)
            return {name: file.get_tensor(name).astype(np.float32) for name in names}, metadata
    except (OSError, SafetensorError) as error:
        raise SetupError(f"Cannot read the weights in {path} ({error}): {fix}.") from error


def save_tensors(path: Path, part: str, tensors: Tensors, metadata: dict[str, str]) -> None:
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(contiguous, {"part": part, **metadata}))
