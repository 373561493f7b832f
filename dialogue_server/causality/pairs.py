"""The upper half of the extractor, after RTHN: a transformer over clauses, for each feeling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from model_kit.layers import Array, Layers

_WIDTH, _HEADS, _LAYERS = 128, 4, 2
_FARTHEST_LINE, _FARTHEST_CLAUSE = 8, 4
LINE_PLACES = 2 * _FARTHEST_LINE + 2


class Pairs(NamedTuple):
    """A row for each emotion clause, and a column for each clause that might be its cause."""

    emotion: Array  # indices of clauses
    candidate: Array
    line_place: Array  # how many lines back, and whether the same person spoke
    clause_place: Array
    present: Array  # 0 in a batch's padding


def pairs_of(emotions: Sequence[int], lines: np.ndarray, speakers: np.ndarray) -> Pairs:
    """Each clause has a line and a speaker. The `emotions` are clauses of the last line."""
    emotion, candidate = np.meshgrid(emotions, np.arange(len(lines)), indexing="ij")
    place = line_places(lines[emotion] - lines[candidate], speakers[emotion] != speakers[candidate])
    offset = np.clip(candidate - emotion, -_FARTHEST_CLAUSE, _FARTHEST_CLAUSE) + _FARTHEST_CLAUSE
    return Pairs(emotion, candidate, place, offset, np.ones(place.shape, np.float32))


def line_places(back: np.ndarray, by_other: np.ndarray) -> np.ndarray:
    return np.asarray(2 * np.minimum(back, _FARTHEST_LINE) + by_other)


def cause_logits(net: Layers, clauses: Array, pairs: Pairs) -> Array:
    meanings = net.tanh(net.linear("meaning", net.dropout(clauses), _WIDTH))
    emotion, candidate = meanings[pairs.emotion], meanings[pairs.candidate]
    state = (
        net.linear("pair", net.join([candidate, emotion, candidate * emotion]), _WIDTH)
        + net.embedding("line_place", pairs.line_place, LINE_PLACES, _WIDTH)
        + net.embedding("clause_place", pairs.clause_place, 2 * _FARTHEST_CLAUSE + 1, _WIDTH)
    )
    for layer in range(_LAYERS):
        attended = attend(net, f"attention{layer}", net.normalise(state), pairs.present)
        state = state + net.dropout(net.linear(f"attended{layer}", attended, _WIDTH, 0.3))
        wide = net.linear(f"widen{layer}", net.normalise(state), 2 * _WIDTH)
        state = state + net.dropout(net.linear(f"narrow{layer}", wide * (wide > 0), _WIDTH, 0.3))
    return net.linear("cause", net.normalise(state), 1, 0.1)[..., 0]


def start_logits(net: Layers, words: Array) -> Array:
    """Whether a clause starts at each word, from its first token's state."""
    return net.linear("starts", net.tanh(net.linear("word", words, _WIDTH)), 1, 0.1)[..., 0]


def attend(net: Layers, name: str, state: Array, present: Array) -> Array:
    query, key, value = (
        net.product(f"{name}_{part}", state, state.shape[-1])
        .reshape(*state.shape[:2], _HEADS, -1)
        .swapaxes(1, 2)
        for part in ("query", "key", "value")
    )
    scores = query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5
    probs = net.softmax(scores + 1e4 * (present[:, None, None] - 1))
    return (probs @ value).swapaxes(1, 2).reshape(state.shape)
