"""The file that holds what we trained: the adapters and the heads, without the base model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model_kit.tensors import Tensors, load_tensors, save_tensors

SHIPPED_AGENT = Path(__file__).with_name("agent.safetensors")
ADAPTER_SCALE = 2.0  # an adapter adds ADAPTER_SCALE * up @ down to the weight that it wraps


@dataclass(frozen=True)
class AgentWeights:
    base_model: str
    tensors: Tensors

    @classmethod
    def load(cls, path: Path) -> "AgentWeights":
        tensors, metadata = load_tensors(path, "agent")
        return cls(metadata["base_model"], tensors)

    def save(self, path: Path) -> None:
        halved = {name: tensor.astype(np.float16) for name, tensor in self.tensors.items()}
        save_tensors(path, "agent", halved, {"base_model": self.base_model})

    def head(self, name: str, state: np.ndarray) -> np.ndarray:
        weight, bias = self.tensors[f"heads.{name}.weight"], self.tensors[f"heads.{name}.bias"]
        return np.asarray(weight @ state + bias)

    def merged(self, layer: str, base_weight: np.ndarray) -> np.ndarray:
        if f"{layer}.up" not in self.tensors:
            return base_weight
        up, down = self.tensors[f"{layer}.up"], self.tensors[f"{layer}.down"]
        return np.asarray(base_weight + ADAPTER_SCALE * up @ down)
