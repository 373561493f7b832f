"""Fit how the agent weighs its evidence (see `agent.appraisal`), on validation conversations."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.agent import Agent
from dialogue_server.agent.appraisal import POINTS, UNFITTED_MIX, Evidence
from dialogue_server.agent.runtime import Context
from dialogue_server.training.agent.mixture import splice
from dialogue_server.training.agent.replay import in_parallel, scripts
from dialogue_server.training.corpora import Dialogue, empathetic_dialogues, neutral_turns
from model_kit.adapters import AdapterWeights

Labelled = tuple[Evidence, int]
_SHRINKAGE = 1e-3


def calibration_dialogues(data: Path, count: int) -> list[Dialogue]:
    """With situations and without, and with some neutral turns and changes of mood."""
    rng = random.Random(0)
    corpus, neutral = empathetic_dialogues(data, "valid"), neutral_turns(data, "valid")
    drawn = rng.sample(corpus, min(count, len(corpus)))
    situated, bare = drawn[::2], [replace(d, situation=None) for d in drawn[1::2]]
    plain = [Dialogue.neutral(t) for t in rng.sample(neutral, min(len(neutral), count // 8))]
    sequels = plain[::4] + [d.opening() for d in rng.sample(corpus, len(drawn) // 12)]
    for part in (situated, bare):
        part[: len(sequels)] = map(splice, part, sequels)
    return situated + bare + plain


def gather(agent: Agent, dialogues: list[Dialogue]) -> list[Labelled]:
    def evidence(context: Context, dialogue: Dialogue) -> list[Labelled]:
        return [
            (agent.evidence(context, script, exchange.said), EMOTIONS.index(exchange.emotion))
            for script, exchange in scripts(dialogue)
        ]

    return [turn for turns in in_parallel(agent, evidence, dialogues) for turn in turns]


def fit_mix(weights: AdapterWeights, turns: list[Labelled]) -> AdapterWeights:
    rows = np.array([evidence.rows() for evidence, _ in turns])
    labels = np.array([label for _, label in turns])
    situated = np.array([evidence.situation_opinion is not None for evidence, _ in turns], int)

    def logits(mix: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("tr,tre->te", mix.reshape(2, -1)[situated], rows))

    def loss(mix: np.ndarray) -> float:
        nll = -log_softmax(logits(mix), axis=1)[np.arange(len(labels)), labels].mean()
        return float(nll + _SHRINKAGE * mix @ mix)

    mix = minimize(loss, UNFITTED_MIX.ravel()).x
    # Between the circumplex head and the mean of the emotions' places, by least squares.
    expected = softmax(logits(mix), axis=1) @ POINTS
    gap = np.tanh([evidence.circumplex_head for evidence, _ in turns]) - expected
    trust = ((POINTS[labels] - expected) * gap).sum() / np.square(gap).sum()
    fitted = {"mix.emotion": mix.reshape(2, -1), "mix.circumplex": np.clip([trust], 0, 1)}
    return replace(weights, tensors=weights.tensors | fitted)
