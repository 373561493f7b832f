"""Linear heads on the frozen sentence encoder, for commands, answers and memories."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from dialogue_server.encoders.embedder import VectorSource
from model_kit.jobs import give_way
from model_kit.tensors import Tensors

SHIPPED_HEADS = Path(__file__).with_name("understanding.safetensors")
_AT_A_TIME = 4  # other robots may have to wait for so many


class Heads:
    def __init__(self, tensors: Tensors, embedder: VectorSource) -> None:
        self.tensors, self._embedder = tensors, embedder

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Standardised, since the encoder's layers differ in scale."""
        batches = []
        for first in range(0, len(texts), _AT_A_TIME):
            give_way()
            batches.append(self._embedder.vectors(texts[first : first + _AT_A_TIME]))
        return np.asarray((np.concatenate(batches) - self.tensors["mean"]) / self.tensors["spread"])

    def linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(inputs @ self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"])

    def probs(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(self.linear(name, inputs), axis=-1))
