"""One calibrated estimate from the language model's heads and the second opinion.

The second opinion reads each turn alone. What it made of earlier turns and of the situation can
settle a doubt, but is bounded, so that a clear change of mood in the latest turn wins.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL, PAPER_TABLE, SERVING_TABLE, Point
from dialogue_server.affect.estimates import Estimate
from model_kit.tensors import Tensors

# Valence and arousal under the serving table, then under the paper's.
POINTS = np.array(
    [[*SERVING_TABLE[name], *PAPER_TABLE.get(name, SERVING_TABLE[name])] for name in EMOTIONS]
)
# The weight of each row of `Evidence.rows`, without and with a situation, until they are fitted.
UNFITTED_MIX = np.array([[1.0, 0, 0, 0, 0]] * 2)
_MOOD_CHANGE, _OFF_SITUATION = 0.3, 0.2  # how often a turn has nothing to do with either


@dataclass(frozen=True)
class Evidence:
    emotion_head: np.ndarray  # logits, as are the opinions
    circumplex_head: np.ndarray
    turn_opinions: list[np.ndarray]  # the latest last
    situation_opinion: np.ndarray | None

    def rows(self) -> np.ndarray:
        even = np.full(len(EMOTIONS), 1 / len(EMOTIONS))
        mood = setting = even
        for opinion in self.turn_opinions[:-1]:
            mood = (1 - _MOOD_CHANGE) * softmax(np.log(mood) + opinion) + _MOOD_CHANGE * even
        if self.situation_opinion is not None:
            setting = (1 - _OFF_SITUATION) * softmax(self.situation_opinion) + _OFF_SITUATION * even
        latest = [log_softmax(self.emotion_head), log_softmax(self.turn_opinions[-1])]
        return np.array([*latest, np.log(mood), np.log(setting), np.array(EMOTIONS) == NEUTRAL])


def appraise(evidence: Evidence, fitted: Tensors) -> tuple[Estimate, Point]:
    """The estimate, and its point under the paper's table."""
    mix = fitted.get("mix.emotion", UNFITTED_MIX)[int(evidence.situation_opinion is not None)]
    probs = softmax(mix @ evidence.rows())
    trust = fitted.get("mix.circumplex", np.ones(1))
    points = trust * np.tanh(evidence.circumplex_head) + (1 - trust) * (probs @ POINTS)
    valence, arousal, *paper = points.tolist()
    emotions = dict(zip(EMOTIONS, probs.tolist(), strict=True))
    return Estimate.of(emotions, valence, arousal), Point(*paper)
