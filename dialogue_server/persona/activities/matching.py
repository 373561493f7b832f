"""How well an answer fits each of a lab's labels: by its words, its meaning, and its degree.

An encoder finds "never" and "always" much alike. So two heads place a phrase, if it has such a
place, on an axis of amount (how often, how much) and on one of favour (how good, how agreed).
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dialogue_server.causality.concepts import content_words
from dialogue_server.encoders.embedder import LAYERS
from dialogue_server.persona.activities.numbers import is_denied, tokens_of
from dialogue_server.persona.heads import Heads

AXES = ("amount", "favour")
_FRAME = re.compile(r"^(?:it's|it is|it was|i'm|i am|i was|i feel|i felt) | (?:today|now)$")
_INTENSIFIERS = {"very", "really", "extremely", "strongly", "completely", "totally", "absolutely"}
_OTHER_PEOPLE = {"my", "he", "she", "they", "we"}
_STEM_LETTERS = 4
_NEAR = 0.15  # on an axis that runs from 0 to 1


class Phrase(NamedTuple):
    tokens: list[str]
    vector: np.ndarray
    degrees: np.ndarray  # on each axis
    graded: np.ndarray  # the probability that it has a place on each


def phrases_of(heads: Heads, texts: Sequence[str], labels: Sequence[str]) -> list[Phrase]:
    vectors = heads.vectors(texts)
    degrees = heads.linear("degrees", vectors).clip(0, 1)
    graded = expit(heads.linear("graded", vectors))
    tokens = [tokens_of(text, labels) for text in texts]
    return [Phrase(*parts) for parts in zip(tokens, vectors, degrees, graded, strict=True)]


def named(tokens: Sequence[str], labels: Sequence[str]) -> str | None:
    """The label that was said, with nothing but hedges around it."""
    said = " ".join(_words(tokens))
    for wanted in filter(None, (said, _FRAME.sub("", said))):
        same = [label for label in labels if " ".join(_words(tokens_of(label, labels))) == wanted]
        if len(same) == 1:
            return same[0]
    return None


def features(
    said: Phrase, labels: Sequence[Phrase], question: str, doubts: Sequence[float]
) -> np.ndarray:
    """A row for each label, and a last one for none of them, which also has the `doubts`."""
    tokens = _as_stressed(said.tokens, [label.tokens for label in labels])
    asked = " ".join([question, *(" ".join(label.tokens) for label in labels)])
    own_words = _content_stems(" ".join(tokens)) - _content_stems(asked)
    quoted, denied = _quoted(tokens, [_words(label.tokens) for label in labels])
    shared, refused = _shared(tokens, [label.tokens for label in labels])
    likeness = np.array([_likeness(said.vector, label.vector) for label in labels])
    alone = _whole(shared, labels) * (not own_words)
    degrees = np.array([label.degrees for label in labels])
    # An axis counts if the answer lies on it, and the labels are spread along it.
    spread = np.minimum(np.ptp(degrees, axis=0) / 0.5, 1)
    counts = said.graded * np.mean([label.graded for label in labels], axis=0) * spread
    gaps = np.abs(degrees - np.clip(said.degrees, degrees.min(0), degrees.max(0)))
    near, far = np.exp(-((gaps / _NEAR) ** 2)) @ counts, gaps @ counts
    ungraded = 1 - np.max(np.mean([label.graded for label in labels], axis=0) * spread)
    lead = likeness[:, -1] - likeness[:, -1].mean()
    own = np.column_stack(
        [quoted, denied, shared, refused, alone, likeness, ungraded * lead, near, far]
    )
    torn = max(quoted.sum() - 1, 0)
    elsewhere = np.log1p(len(own_words)), bool(_OTHER_PEOPLE & {*tokens}), likeness[:, -1].max()
    none = np.array([1, counts.max(), ungraded, torn, denied.max(), *elsewhere, *doubts])
    return np.block([[own, np.zeros((len(own), len(none)))], [np.zeros(own.shape[1]), none]])


def _words(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token != ","]


def _content_stems(text: str) -> set[str]:
    return {word[:_STEM_LETTERS] for word in content_words(text)}


def _whole(shared: np.ndarray, labels: Sequence[Phrase]) -> np.ndarray:
    """Marks the one longest label whose words were all said, in any order."""
    sizes = np.isclose(shared, 1) * [len(_words(label.tokens)) for label in labels]
    longest = (sizes == sizes.max()) & (sizes > 0)
    return np.asarray(longest * (longest.sum() == 1))


def _as_stressed(tokens: Sequence[str], labels: Sequence[Sequence[str]]) -> list[str]:
    """Where the labels have one intensifier, any other stands for it."""
    theirs = {word for label in labels for word in label} & _INTENSIFIERS
    own = theirs.pop() if len(theirs) == 1 else None
    return [own if own and token in _INTENSIFIERS else token for token in tokens]


def _quoted(tokens: Sequence[str], labels: Sequence[list[str]]) -> np.ndarray:
    """[2, label]: said, and said to be denied. "Good" is not said in "very good"."""
    found, left = np.zeros((2, len(labels))), list(tokens)
    for number in sorted(range(len(labels)), key=lambda n: -len(labels[n])):
        size = len(labels[number])
        for start in range(len(left)):
            if size and left[start : start + size] == labels[number]:
                found[int(is_denied(tokens, start)), number] = 1
                left[start : start + size] = [""] * size
    return found


def _shared(tokens: Sequence[str], labels: Sequence[Sequence[str]]) -> np.ndarray:
    """[2, label]: the part of its words that was said in its sense, and in the opposite one.

    A word counts for how few labels have it.
    """

    def stems(words: Sequence[str]) -> set[tuple[str, bool]]:
        return {(w[:_STEM_LETTERS], is_denied(words, n)) for n, w in enumerate(words) if w != ","}

    said, bags = stems(tokens), [stems(label) for label in labels]
    holders = Counter(stem for bag in bags for stem in bag)

    def weight(bag: set[tuple[str, bool]]) -> float:
        return sum(1 / holders[stem] ** 2 for stem in bag)

    senses = said, {(stem, not denied) for stem, denied in said} - said
    return np.array(
        [[weight(bag & sense) / (weight(bag) or 1) for bag in bags] for sense in senses]
    )


def _likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A cosine for each of the encoder's layers that we keep."""
    ours, theirs = (vector.reshape(len(LAYERS), -1) for vector in (first, second))
    norms = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return np.asarray((ours * theirs).sum(1) / norms)
