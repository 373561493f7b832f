"""`Layers` on a torch device."""

import numpy as np
import torch

from model_kit.layers import Array, Layers
from model_kit.tensors import Tensors


class TorchLayers(Layers):
    def __init__(self, tensors: Tensors, device: str) -> None:
        self._device = torch.device(device)
        super().__init__({name: self.put(tensor) for name, tensor in tensors.items()}, torch)

    def put(self, values: np.ndarray) -> Array:
        kind = torch.int64 if values.dtype.kind == "i" else torch.float32
        return torch.tensor(values, dtype=kind, device=self._device)

    def fetch(self, values: Array) -> np.ndarray:
        return np.asarray(values.cpu().numpy())
