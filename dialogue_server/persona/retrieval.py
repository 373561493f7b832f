"""Finding the few facts and memories that bear on what was said, by meaning and by rare words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dialogue_server.encoders.embedder import LAYERS
from dialogue_server.persona.enquiries import aptness, is_enquiry, is_local
from dialogue_server.persona.heads import Heads, load_heads
from dialogue_server.persona.reader import Readers, load_readers
from dialogue_server.settings import Settings
from dialogue_server.text import words_of

_STEM_LETTERS, _MOST_FOUND = 5, 3
_RARE_WORDS_WEIGHT, _NEARLY_AS_GOOD = 0.2, 0.15
# The rest are for `answering`, and were chosen on the validation questions.
_RARE_WORDS_IN_ANSWERS, _NEARLY_AS_APT = 0.05, 0.1
_HUB_WEIGHT, _MOST_HUBNESS = 0.55, 0.1
# Each line that is found adds to the wait, so talk must match more closely than an enquiry.
_FOR_AN_ENQUIRY, _FOR_TALK = 0.2, 0.6
# A text's score is the reader's logit, and so many times its likeness.
_MOST_READ, _LIKENESS_WEIGHT = 6, 10
_WORTH_TELLING, _NEARLY_AS_SURE, CERTAIN = 2.5, 3.5, 10.0
_PLAINLY = 1.5  # as a logit
_GIST = 200  # characters of a tool's description, whose caveats come last


class Match(NamedTuple):
    text: str
    score: float | None = None  # if it was read as the answer to an enquiry


class Retriever(Protocol):
    def read_ahead(self, texts: Sequence[str]) -> None:
        return

    def relevant(self, said: str, texts: Sequence[str], least: float) -> list[str]:
        """Those on its subject, by at `least` so much, which is about a cosine. The best first."""
        return []

    def answering(self, said: str, texts: Sequence[str]) -> list[Match]:
        """The fewest that are likely to hold what it asks for. The best first."""
        return []

    def answers(self, text: str, question: str) -> bool:
        return False

    def wanted(self, said: str, purposes: Sequence[str]) -> dict[str, float]:
        """For the few tools that are nearest to it, the log odds that it wants each used now."""
        return {}

    def is_local(self, said: str, expected: bool = False) -> bool:
        """Whether no general knowledge could answer it, as is `expected` where there are facts."""
        return False


class NoRetriever(Retriever):
    pass


class HybridRetriever(Retriever):
    def __init__(self, heads: Heads, readers: Readers | None) -> None:
        """The small writer needs no `readers`."""
        self._heads, self._readers = heads, readers

    def read_ahead(self, texts: Sequence[str]) -> None:
        self._heads.raw_vectors(texts)

    def relevant(self, said: str, texts: Sequence[str], least: float) -> list[str]:
        if not (texts and words_of(said)):
            return []
        vectors = _topics(self._heads.raw_vectors([said, *texts]))
        scores = vectors[1:] @ vectors[0] + _RARE_WORDS_WEIGHT * _overlap(said, texts)
        return [texts[n] for n in _best(scores, least, _NEARLY_AS_GOOD)]

    def answering(self, said: str, texts: Sequence[str]) -> list[Match]:
        if not (texts and words_of(said)):
            return []
        raw = self._heads.raw_vectors([said, *texts])
        vectors, standardised = _topics(raw), self._heads.standardised(raw)
        likeness = vectors[1:] @ vectors[0] + _RARE_WORDS_IN_ANSWERS * _overlap(said, texts)
        likeness -= _HUB_WEIGHT * _hubness(vectors[1:])
        asks = self._heads.probs("enquiries", standardised[0])
        likeness += aptness(self._heads, asks, standardised[1:])
        if not (self._readers and is_enquiry(said, asks)):
            return [Match(texts[n]) for n in _best(likeness, _FOR_TALK, _NEARLY_AS_APT)]
        scores = np.full(len(texts), -np.inf)
        for n in np.argsort(-likeness)[:_MOST_READ]:
            if likeness[n] >= _FOR_AN_ENQUIRY and scores.max() < CERTAIN:
                logit = self._readers.facts.logit(said, texts[n])
                scores[n] = logit + _LIKENESS_WEIGHT * likeness[n]
        best = _best(scores, _WORTH_TELLING, _NEARLY_AS_SURE)
        return [Match(texts[n], float(scores[n])) for n in best]

    def answers(self, text: str, question: str) -> bool:
        return bool(self._readers and self._readers.facts.logit(question, text) > _PLAINLY)

    def wanted(self, said: str, purposes: Sequence[str]) -> dict[str, float]:
        if not (self._readers and purposes and words_of(said)):
            return {}
        distinct = [*dict.fromkeys(purposes)]
        vectors = _topics(self._heads.raw_vectors([said, *distinct]))
        nearest = [distinct[n] for n in np.argsort(-vectors[1:] @ vectors[0])[:_MOST_READ]]
        return {each: self._readers.tools.logit(said, each[:_GIST]) for each in nearest}

    def is_local(self, said: str, expected: bool = False) -> bool:
        if not words_of(said):
            return False
        return is_local(self._heads, said, self._heads.vectors([said])[0], expected)


def load_retriever(settings: Settings) -> Retriever:
    return HybridRetriever(load_heads(settings), load_readers(settings))


def _topics(raw: np.ndarray) -> np.ndarray:
    """The top layer's vectors, of unit length."""
    top = np.split(raw, len(LAYERS), 1)[-1]
    return np.asarray(top / np.linalg.norm(top, axis=1, keepdims=True))


def _best(scores: np.ndarray, least: float, margin: float) -> list[int]:
    least = max(least, scores.max() - margin)
    return [n for n in np.argsort(-scores)[:_MOST_FOUND] if scores[n] >= least]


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
