"""The files that hold what we trained: LoRA adapters and heads, without their base models."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from model_kit.tensors import Tensors, load_tensors, save_tensors

ADAPTER_SCALE = 2.0  # an adapter adds ADAPTER_SCALE * up @ down to the weight that it wraps


@dataclass(frozen=True)
class AdapterWeights:
    """`part` tells the language model's file from those of the small classifiers beside it."""

    base_model: str
    tensors: Tensors
    kin: str = ""  # the identity of the weights that these were nudged from, if not far

    @classmethod
    def load(cls, path: Path, part: str = "agent") -> Self:
        tensors, metadata = load_tensors(path, part)
        return cls(metadata["base_model"], tensors, metadata.get("kin", ""))

    def save(self, path: Path, part: str = "agent") -> None:
        # Only these are large, and only they can spare the precision.
        halved = (".up", ".down", ".hidden.weight")
        tensors = {
            name: tensor.astype(np.float16 if name.endswith(halved) else np.float32)
            for name, tensor in self.tensors.items()
        }
        save_tensors(path, part, tensors, {"base_model": self.base_model, "kin": self.kin})

    def head(self, name: str, state: np.ndarray) -> np.ndarray:
        weight, bias = self.tensors[f"heads.{name}.weight"], self.tensors[f"heads.{name}.bias"]
        return np.asarray(weight @ state + bias)

    def merged(self, layer: str, base_weight: np.ndarray) -> np.ndarray:
        """`base_weight` is [outputs, inputs]."""
        if f"{layer}.up" not in self.tensors:
            return base_weight
        up, down = self.tensors[f"{layer}.up"], self.tensors[f"{layer}.down"]
        return np.asarray(base_weight + ADAPTER_SCALE * up @ down)

    def identity(self) -> str:
        """Changes whenever the merged model would."""
        digest = hashlib.sha256()
        for name in sorted(filter(_is_adapter, self.tensors)):
            digest.update(self.tensors[name].tobytes())
        return f"{self.base_model} {digest.hexdigest()}"


def _is_adapter(name: str) -> bool:
    return name.endswith((".up", ".down"))
