"""Beam search over whole replies, for comparison with the papers. No live turn uses it."""

from collections.abc import Callable
from heapq import nlargest

import numpy as np

from model_kit.tensors import Tokens

_MAX_TOKENS = 40


def beam_search(
    log_probs: Callable[[Tokens], np.ndarray], end: int, beams: int, shortest: int = 1
) -> Tokens:
    """The reply with the best mean log probability. One beam is greedy."""
    alive: list[tuple[Tokens, float]] = [([], 0.0)]
    ended: list[tuple[Tokens, float]] = []
    for length in range(_MAX_TOKENS):
        longer = []
        for reply, score in sorted(alive):  # in this order, neighbours share most of a cache
            scores = score + log_probs(reply)
            loops = [reply[i + 3] for i in range(length - 3) if reply[i : i + 3] == reply[-3:]]
            scores[loops + [end] * (length < shortest)] = -np.inf
            best = np.argpartition(-scores, min(beams, len(scores) - 1))[:beams]
            longer += [([*reply, int(token)], float(scores[token])) for token in best]
        kept = nlargest(beams - len(ended), longer, lambda beam: beam[1])
        ended += [beam for beam in kept if beam[0][-1] == end]
        if not (alive := [beam for beam in kept if beam[0][-1] != end]):
            break
    reply, _ = max(ended or alive, key=lambda beam: beam[1] / len(beam[0]))
    return [token for token in reply if token != end]
