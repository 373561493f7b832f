"""Small heads on the frozen sentence encoder, for commands, answers, memories and subtext."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from dialogue_server.encoders.embedder import Embedder, VectorSource
from dialogue_server.settings import Settings
from model_kit.errors import SetupError
from model_kit.jobs import give_way
from model_kit.tensors import Tensors, load_tensors

SHIPPED_HEADS = Path(__file__).with_name("understanding.safetensors")
_AT_A_TIME = 4  # other robots may have to wait for so many
_KEPT_VECTORS = 6000  # 6 kB each


class Heads:
    def __init__(self, tensors: Tensors, embedder: VectorSource) -> None:
        self.tensors, self._embedder, self._lock = tensors, embedder, threading.Lock()
        # By digest, so that no erased text stays here. The longest unused first.
        self._kept: dict[bytes, np.ndarray] = {}

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return self.standardised(self.raw_vectors(texts))

    def raw_vectors(self, texts: Sequence[str]) -> np.ndarray:
        keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
        with self._lock:
            found = {key: self._kept[key] for key in keys if key in self._kept}
        self._keep(found)
        new = [pair for pair in dict(zip(keys, texts, strict=True)).items() if pair[0] not in found]
        for first in range(0, len(new), _AT_A_TIME):
            give_way()
            batch = dict(new[first : first + _AT_A_TIME])
            rows = self._embedder.vectors([*batch.values()])
            read = {key: row.astype(np.float16) for key, row in zip(batch, rows, strict=True)}
            self._keep(read)  # even if the job is then abandoned
            found |= read
        return np.array([found[key] for key in keys], np.float32)

    def standardised(self, raw: np.ndarray) -> np.ndarray:
        """The encoder's layers differ in scale."""
        return np.asarray((raw - self.tensors["mean"]) / self.tensors["spread"])

    def linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(inputs @ self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"])

    def probs(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(self.linear(name, inputs), axis=-1))

    def _keep(self, vectors: dict[bytes, np.ndarray]) -> None:
        with self._lock:
            for key, vector in vectors.items():
                self._kept.pop(key, None)
                self._kept[key] = vector
            while len(self._kept) > _KEPT_VECTORS:
                del self._kept[next(iter(self._kept))]


def load_heads(settings: Settings) -> Heads:
    tensors, _ = load_tensors(settings.understanding_weights or SHIPPED_HEADS, "understanding")
    if "recall.weight" not in tensors:
        raise SetupError(
            "These understanding weights lack a head: leave out --understanding-weights, or make "
            "them again with `empathos train understanding`."
        )
    return Heads(tensors, Embedder(settings.cache, settings.threads))
