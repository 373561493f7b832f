"""Small heads on the frozen sentence encoder, for commands, answers, memories and retrieval."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from dialogue_server.encoders.embedder import Embedder, VectorSource
from dialogue_server.settings import Settings
from model_kit.jobs import give_way
from model_kit.tensors import Tensors, load_tensors

SHIPPED_HEADS = Path(__file__).with_name("understanding.safetensors")
_AT_A_TIME = 4  # other robots may have to wait for so many


class Heads:
    def __init__(self, tensors: Tensors, embedder: VectorSource) -> None:
        self.tensors, self._embedder = tensors, embedder

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return self.standardised(self.raw_vectors(texts))

    def raw_vectors(self, texts: Sequence[str]) -> np.ndarray:
        batches = []
        for first in range(0, len(texts), _AT_A_TIME):
            give_way()
            batches.append(self._embedder.vectors(texts[first : first + _AT_A_TIME]))
        return np.concatenate(batches)

    def standardised(self, raw: np.ndarray) -> np.ndarray:
        """The encoder's layers differ in scale."""
        return np.asarray((raw - self.tensors["mean"]) / self.tensors["spread"])

    def linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(inputs @ self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"])

    def probs(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(self.linear(name, inputs), axis=-1))


def load_heads(settings: Settings) -> Heads:
    tensors, _ = load_tensors(settings.understanding_weights or SHIPPED_HEADS, "understanding")
    return Heads(tensors, Embedder(settings.cache, settings.threads))
