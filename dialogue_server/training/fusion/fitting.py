"""Fusion's constants, fitted to pairs."""

import numpy as np
from scipy.optimize import minimize

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.affect.fusion import Fusion, Sides
from dialogue_server.training.fusion.pairs import AGREEING, BELIED, LEVEL, Pair

_FALSE_ALARMS = 0.04
_LEAST_CONFLICT = 0.3  # below it, the sides are more likely to agree than not
_NLL_WEIGHT, _PENALTY = 0.05, 2e-4


def sides_of(pairs: list[Pair]) -> Sides:
    return Sides.of([pair.text for pair in pairs], [pair.voice for pair in pairs])


def fitted(pairs: list[Pair], start: Fusion) -> Fusion:
    """The penalty keeps near `start` whatever the pairs say nothing of."""
    kinds, sides = np.array([pair.kind for pair in pairs]), sides_of(pairs)
    conflict = start.conflict
    if BELIED in kinds:
        doubts = np.maximum(*sides.conflicts())
        limits = [
            np.quantile(doubts[kinds == k], 1 - _FALSE_ALARMS) for k in {AGREEING, LEVEL} & {*kinds}
        ]
        conflict = round(float(max(_LEAST_CONFLICT, *limits)), 3)
    targets = np.array([pair.point for pair in pairs])
    named = [(row, EMOTIONS.index(p.emotion)) for row, p in enumerate(pairs) if p.emotion]
    rows, columns = np.array(named, int).reshape(-1, 2).T
    rest = start.level_voice, start.plain_words, start.reach, start.spread
    first = np.array([*start.text_error, *start.voice_error, *rest])

    def fusion(changes: np.ndarray) -> Fusion:
        values = (first * np.exp(changes)).tolist()
        names = ("level_voice", "plain_words", "reach", "spread")
        return Fusion(
            text_error=(values[0], values[1]),
            voice_error=(values[2], values[3]),
            conflict=conflict,
            **dict(zip(names, values[4:], strict=True)),
        )

    def loss(changes: np.ndarray) -> float:
        probs, points, _ = fusion(changes).weigh(sides)
        nll = -np.log(probs[rows, columns] + 1e-4).sum() / len(pairs)
        misses = np.square(points - targets).mean()
        return float(misses + _NLL_WEIGHT * nll + _PENALTY * changes @ changes)

    return fusion(minimize(loss, np.zeros(len(first)), bounds=[(-3, 3)] * len(first)).x)
