"""Finding the few facts and memories that bear on what was said, by meaning and by rare words."""

import hashlib
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from dialogue_server.encoders.embedder import LAYERS, Embedder, VectorSource
from dialogue_server.settings import Settings
from dialogue_server.text import words_of
from model_kit.jobs import give_way

_KEPT_VECTORS = 8192  # 3 kB each
_EMBEDDED_AT_A_TIME = 4  # other robots may have to wait for so many
_RARE_WORDS_WEIGHT, _STEM_LETTERS = 0.2, 5
_NEARLY_AS_GOOD, _MOST_FOUND = 0.15, 4


class Retriever(Protocol):
    def read_ahead(self, texts: Sequence[str]) -> None:
        return

    def relevant(self, said: str, texts: Sequence[str], least: float) -> list[str]:
        """Those that score at `least` so much, which is about a cosine. The best first."""
        return []


class NoRetriever(Retriever):
    pass


class HybridRetriever(Retriever):
    def __init__(self, embedder: VectorSource) -> None:
        self._embedder, self._lock = embedder, threading.Lock()
        # By digest, so that no erased text stays here. The longest unused first.
        self._kept: dict[bytes, np.ndarray] = {}

    def read_ahead(self, texts: Sequence[str]) -> None:
        self._vectors(texts)

    def relevant(self, said: str, texts: Sequence[str], least: float) -> list[str]:
        if not (texts and words_of(said)):
            return []
        scores = self.scores(said, texts)
        least = max(least, scores.max() - _NEARLY_AS_GOOD)
        return [texts[n] for n in np.argsort(-scores)[:_MOST_FOUND] if scores[n] >= least]

    def scores(self, said: str, texts: Sequence[str]) -> np.ndarray:
        query, *others = self._vectors([said, *texts])
        return np.asarray(np.array(others) @ query + _RARE_WORDS_WEIGHT * _overlap(said, texts))

    def _vectors(self, texts: Sequence[str]) -> list[np.ndarray]:
        keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
        with self._lock:
            found = {key: self._kept[key] for key in keys if key in self._kept}
        self._keep(found)
        new = [pair for pair in dict(zip(keys, texts, strict=True)).items() if pair[0] not in found]
        for first in range(0, len(new), _EMBEDDED_AT_A_TIME):
            give_way()
            batch = dict(new[first : first + _EMBEDDED_AT_A_TIME])
            top = np.split(self._embedder.vectors([*batch.values()]), len(LAYERS), 1)[-1]
            vectors = dict(zip(batch, top / np.linalg.norm(top, axis=1)[:, None], strict=True))
            self._keep(vectors)
            found |= vectors
        return [found[key] for key in keys]

    def _keep(self, vectors: dict[bytes, np.ndarray]) -> None:
        with self._lock:
            for key, vector in vectors.items():
                self._kept.pop(key, None)
                self._kept[key] = vector
            while len(self._kept) > _KEPT_VECTORS:
                del self._kept[next(iter(self._kept))]


def load_retriever(settings: Settings) -> Retriever:
    return HybridRetriever(Embedder(settings.cache, settings.threads))


def _overlap(said: str, texts: Sequence[str]) -> np.ndarray:
    """The part of its words that each text has, where a word counts for its rarity among them."""
    wanted, *bags = ({word[:_STEM_LETTERS] for word in words_of(t)} for t in (said, *texts))
    counts = Counter(stem for bag in bags for stem in bag & wanted)
    rarity = {stem: np.log(1 + len(texts) / max(counts[stem], 1)) for stem in wanted}
    shared = [sum(rarity[stem] for stem in bag & wanted) for bag in bags]
    return np.asarray(np.array(shared) / (sum(rarity.values()) or 1))
