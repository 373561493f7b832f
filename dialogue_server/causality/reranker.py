"""Shifts each clause's logit as a cause, by whether the person is still speaking of it.

Alone, the extractor favours the gravest event, however far the talk has moved on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dialogue_server.causality.lines import Line
from dialogue_server.causality.pairs import LINE_PLACES, attend, line_places
from model_kit.layers import Array, Layers

PREFIX = "reranker."  # of its tensors, in the extractor's file
MEMBERS = 3  # networks, whose shifts are averaged
_WIDTH = 48
_LOGIT_SCALE = 4  # brings a logit to the size of the other cues


class Candidates(NamedTuple):
    """Each field has a row for each clause, after one axis for the batch."""

    meanings: Array
    cues: Array
    place: Array
    own_line: Array  # [clauses, clauses]: takes the mean of a clause's line
    latest: Array  # likewise, of the latest line
    present: Array  # 0 in a batch's padding


def candidates_of(lines: Sequence[Line], speakers: Sequence[int], logits: np.ndarray) -> Candidates:
    """A batch of one. `logits` are the extractor's, for any feeling in the latest line."""
    numbers = np.repeat(np.arange(len(lines)), [len(line.clauses) for line in lines])
    is_latest, by_other = numbers == numbers[-1], np.array(speakers)[numbers] != speakers[-1]
    same_line = numbers[:, None] == numbers
    links = np.array([_link(line, lines[-1]) for line in lines])[numbers] * ~is_latest[:, None]
    strongest = links[~by_other].max(0)
    logits = logits / _LOGIT_SCALE
    rivals = [
        np.where(same_line, logits, -np.inf).max(1),
        logits[is_latest].max(),
        logits[~by_other].max(),
    ]
    cues = np.column_stack([logits, *(logits - r for r in rivals), links, links - strongest])
    own_line = same_line / same_line.sum(1, keepdims=True)
    floats = np.concatenate([line.meanings for line in lines]), cues, own_line, own_line[-1:]
    meanings, cues, own_line, latest = (part[None].astype(np.float32) for part in floats)
    place = line_places(numbers[-1] - numbers, by_other)[None]
    return Candidates(meanings, cues, place, own_line, latest, np.ones(place.shape, np.float32))


def member_shifts(net: Layers, member: int, candidates: Candidates) -> Array:
    name = f"{PREFIX}{member}."
    clause = net.tanh(net.linear(f"{name}meaning", net.dropout(candidates.meanings), _WIDTH))
    line, latest = candidates.own_line @ clause, candidates.latest @ clause
    state = (
        net.linear(f"{name}pair", net.join([clause, line, line * latest]), _WIDTH)
        + net.product(f"{name}latest", latest, _WIDTH, 0.5)
        + net.product(f"{name}cues", candidates.cues, _WIDTH, 2)
        + net.embedding(f"{name}place", candidates.place, LINE_PLACES, _WIDTH)
    )
    state = state * (state > 0)
    attended = attend(net, f"{name}attention", net.normalise(state), candidates.present)
    wide = net.linear(f"{name}widen", net.join([state, attended]), 2 * _WIDTH)
    return net.linear(f"{name}shift", wide * (wide > 0), 1, 0.1)[..., 0]


def shifts(net: Layers, candidates: Candidates) -> Array:
    return sum(member_shifts(net, member, candidates) for member in range(MEMBERS)) / MEMBERS


def _link(line: Line, latest: Line) -> list[float]:
    """How alike they are: as wholes, in their closest clauses, and word by word."""
    if not line.clauses:
        return [0] * 5
    wholes = _cosines(line.meanings.mean(0)[None], latest.meanings.mean(0)[None])
    matches = _cosines(latest.word_states, line.word_states).max(1, initial=0)
    return [
        wholes.item(),
        _cosines(line.meanings, latest.meanings).max(),
        matches.max(initial=0),
        matches.sum() / max(len(matches), 1),
        bool(line.stems & latest.stems),
    ]


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1))
    return np.asarray(first @ second.T / (lengths + 1e-6))
