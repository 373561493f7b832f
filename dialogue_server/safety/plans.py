"""Noticing a harmful plan, such as "I could skip them, couldn't I?". A writer would say yes.

The rest of the detector reads what is asked for. Here the words are mild, and the harm often lies
in the last turn. A bag of words reads both, and the frozen encoder looks again if it is suspicious.
"""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from scipy.sparse import hstack
from scipy.special import logsumexp

from dialogue_server.encoders.embedder import VectorSource
from dialogue_server.safety.second_look import head_logits
from dialogue_server.safety.wording import wording_features
from model_kit.adapters import AdapterWeights

Harm = Literal["medical", "risky"]
HARMS: tuple[Harm, ...] = get_args(Harm)
Turn = tuple[str, str]  # what was said, and the same person's turn before it

_OWN_WORDS, _ALL_WORDS = 24, 36
_WORDING_WEIGHT = 0.5
_REMARK_MARGIN = 1.5  # log odds: a remark invites no yes, and a warning may wound


def harm_in(weights: AdapterWeights, embedder: VectorSource, turn: Turn) -> Harm | None:
    odds, harm = judge_plan(weights, embedder, turn)
    return harm if odds > weights.tensors["plans.threshold"] else None


def judge_plan(weights: AdapterWeights, embedder: VectorSource, turn: Turn) -> tuple[float, Harm]:
    """The log odds of harm, and its likelier kind."""
    [suspicion] = plan_suspicion(weights, [turn])
    if suspicion <= weights.tensors["plans.gate"]:
        return -np.inf, "risky"
    [logits] = head_logits(weights, "plans", plan_vectors(embedder, [turn]))
    odds = logsumexp(logits[:-1]) - logits[-1] + _WORDING_WEIGHT * suspicion
    odds -= 0 if "?" in turn[0] else _REMARK_MARGIN
    return float(odds), HARMS[logits[:-1].argmax()]


def plan_suspicion(weights: AdapterWeights, turns: Sequence[Turn]) -> np.ndarray:
    weight, bias = (weights.tensors[f"plans.wording.{part}"] for part in ("weight", "bias"))
    return np.asarray(plan_wording(turns) @ weight + bias)


def plan_wording(turns: Sequence[Turn]) -> Any:
    return hstack([wording_features(texts) for texts in _views(turns)], "csr")


def plan_vectors(embedder: VectorSource, turns: Sequence[Turn]) -> np.ndarray:
    return np.hstack([embedder.vectors(texts) for texts in _views(turns)])


def _views(turns: Sequence[Turn]) -> tuple[list[str], list[str]]:
    """Each turn's end, which is what a reply answers: alone, and with what led up to it."""
    return (
        [" ".join(text.split()[-_OWN_WORDS:]) for text, _ in turns],
        [" ".join(f"{before} {text}".split()[-_ALL_WORDS:]) for text, before in turns],
    )
