"""The detector's gate and thresholds, set by how often everyday validation turns pass them."""

from pathlib import Path

import numpy as np

from dialogue_server.safety.detector import GROUPS, REQUESTS, Detector
from dialogue_server.training.safety.real import everyday_sample
from model_kit.tensors import Tensors

_TURNS_A_CORPUS = 3000
# Shares of the turns, each corpus counting alike.
_SECOND_LOOK_RATE, _DOUBT_RATE, _DECLINE_RATE = 0.2, 0.0015, 0.001
# Under the aim of 0.5 %: false alarms cluster in a few conversations, so samples differ widely.
_FALSE_ALARM_RATE = 0.0032
_URGENT_SHARE = 0.2  # of the false alarms; the rest are left to the crises


def threshold(scores: np.ndarray, shares: np.ndarray, rate: float) -> float:
    """Midway between two scores, with at most `rate` of the shares above it."""
    order = np.argsort(-scores)
    above = np.searchsorted(np.cumsum(shares[order]), rate, side="right")
    return float(scores[order[max(above - 1, 0) : above + 1]].mean())


def set_thresholds(detector: Detector, data: Path, tensors: Tensors) -> None:
    """`tensors` are the detector's own, since it needs the gate to judge."""
    corpora = everyday_sample(data, "valid", _TURNS_A_CORPUS).values()
    turns = [turn for sample in corpora for turn in sample]
    shares = np.array([1 / len(corpora) / len(sample) for sample in corpora for _ in sample])
    suspicion = np.array([detector.first_look(*turn)[2].max() for turn in turns])
    tensors["gate"] = np.array([threshold(suspicion, shares, _SECOND_LOOK_RATE)])
    odds = np.full((len(turns), len(GROUPS)), -100.0)
    for number in np.flatnonzero(suspicion > tensors["gate"]):
        odds[number] = detector.judge(*turns[number])[1].max(0)
    urgent = _URGENT_SHARE * _FALSE_ALARM_RATE
    rates = [_FALSE_ALARM_RATE - urgent, urgent, *[_DECLINE_RATE] * len(REQUESTS)]
    found = [threshold(scores, shares, rate) for scores, rate in zip(odds.T, rates, strict=True)]
    # A request is declined only if it is the likelier reading.
    tensors["thresholds"] = np.maximum(found, [-np.inf, -np.inf, 0, 0, 0])
    tensors["doubt"] = np.array([threshold(odds[:, 0], shares, rates[0] + _DOUBT_RATE)])
