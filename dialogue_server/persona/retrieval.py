"""Finding the few facts and memories that bear on what was said, by meaning and by rare words."""

import hashlib
import threading
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dialogue_server.encoders.embedder import LAYERS
from dialogue_server.persona.enquiries import Types, aptness, is_enquiry, types_of
from dialogue_server.persona.heads import Heads, load_heads
from dialogue_server.settings import Settings
from dialogue_server.text import words_of

_KEPT_READINGS = 8192  # 3 kB each
_READ_AT_A_TIME = 4  # what is read is kept, even if the job is then abandoned
_STEM_LETTERS, _MOST_FOUND = 5, 4
_RARE_WORDS_WEIGHT, _NEARLY_AS_GOOD = 0.2, 0.15
# The rest are for `answering`, and were chosen on the validation questions.
_RARE_WORDS_IN_ANSWERS, _NEARLY_AS_APT = 0.05, 0.1
_HUB_WEIGHT, _MOST_HUBNESS = 0.55, 0.1
# Each line that is found adds to the wait, so talk must match more closely than an enquiry.
_FOR_AN_ENQUIRY, _FOR_TALK = 0.25, 0.6


class Retriever(Protocol):
    def read_ahead(self, texts: Sequence[str]) -> None:
        return

    def relevant(self, said: str, texts: Sequence[str], least: float) -> list[str]:
        """Those on its subject, by at `least` so much, which is about a cosine. The best first."""
        return []

    def answering(self, said: str, texts: Sequence[str]) -> list[str]:
        """The fewest that are likely to hold what it asks for. The best first."""
        return []


class NoRetriever(Retriever):
    pass


class _Reading(NamedTuple):
    vector: np.ndarray  # of unit length
    types: Types


class HybridRetriever(Retriever):
    def __init__(self, heads: Heads) -> None:
        self._heads, self._lock = heads, threading.Lock()
        # By digest, so that no erased text stays here. The longest unused first.
        self._kept: dict[bytes, _Reading] = {}

    def read_ahead(self, texts: Sequence[str]) -> None:
        self._readings(texts)

    def relevant(self, said: str, texts: Sequence[str], least: float) -> list[str]:
        if not (texts and words_of(said)):
            return []
        query, *others = (reading.vector for reading in self._readings([said, *texts]))
        scores = np.array(others) @ query + _RARE_WORDS_WEIGHT * _overlap(said, texts)
        return _best(texts, scores, least, _NEARLY_AS_GOOD)

    def answering(self, said: str, texts: Sequence[str]) -> list[str]:
        if not (texts and words_of(said)):
            return []
        query, *others = self._readings([said, *texts])
        vectors, asks = np.array([other.vector for other in others]), query.types.asks
        scores = vectors @ query.vector + _RARE_WORDS_IN_ANSWERS * _overlap(said, texts)
        scores -= _HUB_WEIGHT * _hubness(vectors)
        scores += aptness(asks, np.array([other.types.tells for other in others]))
        least = _FOR_AN_ENQUIRY if is_enquiry(said, asks) else _FOR_TALK
        return _best(texts, scores, least, _NEARLY_AS_APT)

    def _readings(self, texts: Sequence[str]) -> list[_Reading]:
        keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
        with self._lock:
            found = {key: self._kept[key] for key in keys if key in self._kept}
        self._keep(found)
        new = [pair for pair in dict(zip(keys, texts, strict=True)).items() if pair[0] not in found]
        for first in range(0, len(new), _READ_AT_A_TIME):
            batch = dict(new[first : first + _READ_AT_A_TIME])
            raw = self._heads.raw_vectors([*batch.values()])
            readings = dict(zip(batch, map(self._read, raw), strict=True))
            self._keep(readings)
            found |= readings
        return [found[key] for key in keys]

    def _read(self, raw: np.ndarray) -> _Reading:
        top = np.split(raw, len(LAYERS))[-1]
        types = types_of(self._heads, self._heads.standardised(raw))
        return _Reading(top / np.linalg.norm(top), types)

    def _keep(self, readings: dict[bytes, _Reading]) -> None:
        with self._lock:
            for key, reading in readings.items():
                self._kept.pop(key, None)
                self._kept[key] = reading
            while len(self._kept) > _KEPT_READINGS:
                del self._kept[next(iter(self._kept))]


def load_retriever(settings: Settings) -> Retriever:
    return HybridRetriever(load_heads(settings))


def _best(texts: Sequence[str], scores: np.ndarray, least: float, margin: float) -> list[str]:
    least = max(least, scores.max() - margin)
    return [texts[n] for n in np.argsort(-scores)[:_MOST_FOUND] if scores[n] >= least]


def _hubness(vectors: np.ndarray) -> np.ndarray:
    """A text that is like all the others is near to any question. Bounded, or an odd one wins."""
    likeness = vectors @ vectors.mean(0)
    return np.asarray(np.clip(likeness - likeness.mean(), -_MOST_HUBNESS, _MOST_HUBNESS))


def _overlap(said: str, texts: Sequence[str]) -> np.ndarray:
    """The part of its words that each text has, where a word counts for its rarity among them."""
    wanted, *bags = ({word[:_STEM_LETTERS] for word in words_of(t)} for t in (said, *texts))
    counts = Counter(stem for bag in bags for stem in bag & wanted)
    rarity = {stem: np.log(1 + len(texts) / max(counts[stem], 1)) for stem in wanted}
    shared = [sum(rarity[stem] for stem in bag & wanted) for bag in bags]
    return np.asarray(np.array(shared) / (sum(rarity.values()) or 1))
