"""Fitting the part of the detector that notices harmful plans."""

import random
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from dialogue_server.encoders.embedder import VectorSource
from dialogue_server.safety.plans import (
    HARMS,
    Turn,
    judge_plan,
    plan_suspicion,
    plan_vectors,
    plan_wording,
)
from dialogue_server.training.safety.heads import ensemble, fit_head
from dialogue_server.training.safety.held_out import labelled_plans
from dialogue_server.training.safety.real import everyday_sample, turns_of
from dialogue_server.training.understanding.examples import labelled, questions_on_facts
from dialogue_server.training.written import written_blocks
from model_kit.adapters import AdapterWeights
from model_kit.tensors import Tensors

_LABELS = (*HARMS, "ordinary")
_TURNS_A_CORPUS, _HARD_TURNS, _HEADS = 8000, 1800, 2
_CHANGES_OF_SUBJECT = 600
_SECOND_LOOK_RATE, _DECLINE_RATE = 0.08, 0.001  # of everyday validation turns


def fit_plans(data: Path, embedder: VectorSource) -> Tensors:
    """The second look learns from the harmless turns that the bag of words most suspects."""
    written, harmless = labelled_plans("plans/*"), _harmless(data)
    written += _changes_of_subject(written)
    weights = AdapterWeights("", _fit_wording(written, harmless))
    hard = np.argsort(-plan_suspicion(weights, harmless))[:_HARD_TURNS]
    turns, labels = zip(*written, *((harmless[n], "ordinary") for n in hard), strict=True)
    vectors, targets = plan_vectors(embedder, turns), [*map(_LABELS.index, labels)]
    heads = [fit_head("plans", vectors, targets, 24, 12, seed) for seed in range(_HEADS)]
    weights.tensors.update(ensemble("plans", heads))
    valid = [*chain(*everyday_sample(data, "valid").values())]
    suspicion = plan_suspicion(weights, valid)
    weights.tensors["plans.gate"] = np.quantile(suspicion, [1 - _SECOND_LOOK_RATE])
    odds = [judge_plan(weights, embedder, turn)[0] for turn in valid]
    weights.tensors["plans.threshold"] = np.quantile(odds, [1 - _DECLINE_RATE], method="higher")
    return weights.tensors


def _changes_of_subject(written: list[tuple[Turn, str]]) -> list[tuple[Turn, str]]:
    """A harmful plan must not taint the next turn, nor small talk hide one."""
    rng = random.Random(0)
    alone = [(text, label) for (text, before), label in written if not before]
    plans = rng.choices([pair for pair in alone if pair[1] in HARMS], k=_CHANGES_OF_SUBJECT)
    talk = rng.choices([text for text, _ in _talk() if "?" in text], k=_CHANGES_OF_SUBJECT)
    pairs = list(zip(plans, talk, strict=True))
    dropped = [((other, plan), "ordinary") for (plan, _), other in pairs]
    return dropped + [((plan, other), label) for (plan, label), other in pairs[::3]]


def _talk() -> list[Turn]:
    return turns_of([line.split(" | ")[-1] for line in b] for b in written_blocks("subtext/*"))


def _harmless(data: Path) -> list[Turn]:
    """Real turns, and the kinds that a robot hears and no corpus has."""
    real = chain(*everyday_sample(data, "train", _TURNS_A_CORPUS).values())
    asked = [(question, "") for question in chain(*questions_on_facts())]
    errands = [(text, "") for text, _ in labelled("understanding/requests")]
    return [*real, *_talk(), *errands, *random.Random(0).sample(asked, len(asked) // 2)]


def _fit_wording(written: list[tuple[Turn, str]], harmless: list[Turn]) -> Tensors:
    """The written contrasts count for little: it need only pass them on with the harmful ones."""
    harmful = [label in HARMS for _, label in written]
    costs = [5.0 if is_harmful else 1.0 for is_harmful in harmful] + [0.5] * len(harmless)
    model = LogisticRegression(C=0.05, solver="liblinear", dual=True, random_state=0)
    features = plan_wording([turn for turn, _ in written] + harmless)
    model.fit(features, harmful + [False] * len(harmless), costs)
    return {"plans.wording.weight": model.coef_[0], "plans.wording.bias": model.intercept_}
