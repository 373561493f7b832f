"""Fitting the small networks that weigh each label of a question against none of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from dialogue_server.persona.activities.answers import AnswerReader
from dialogue_server.training.understanding.examples import Rating
from model_kit.tensors import Tensors

_NETWORKS, _HIDDEN, _DECAY, _STEPS = 3, 12, 12.0, 100


class Case(NamedTuple):
    rows: np.ndarray  # a label's features in each
    meant: np.ndarray  # true for the label that was meant, if any was


def cases_of(reader: AnswerReader, ratings: Sequence[Rating]) -> list[Case]:
    return [
        Case(reader.features(said, step), np.array([label == meant for label in step.scores]))
        for step, meant, said in ratings
        if step.kind == "choice" and not meant.startswith("!")
    ]


def fit(cases: Sequence[Case]) -> Tensors:
    """The networks' logits are averaged, which makes them one wider network."""
    rows, meant = (np.concatenate(part) for part in zip(*cases, strict=True))
    mean, spread = rows.mean(0), rows.std(0).clip(0.1)
    inputs = np.column_stack([(rows - mean) / spread, np.ones(len(rows))]).astype(np.float32)
    sizes = np.array([len(case.meant) for case in cases])
    networks = [_network(inputs, meant, sizes, seed) for seed in range(_NETWORKS)]
    hidden, outputs, biases = (np.hstack(part) for part in zip(*networks, strict=True))
    weight = hidden[:-1] / spread[:, None]
    return {
        "matching.hidden.weight": weight,
        "matching.hidden.bias": hidden[-1] - mean @ weight,
        "matching.weight": outputs / _NETWORKS,
        "matching.bias": biases.mean(keepdims=True),
    }


def _network(
    inputs: np.ndarray, meant: np.ndarray, sizes: np.ndarray, seed: int
) -> list[np.ndarray]:
    """By the cross-entropy of a softmax over each case's labels, where none has a logit of 0."""
    starts = np.cumsum(sizes) - sizes

    def parts(flat: np.ndarray) -> list[np.ndarray]:
        hidden, output, bias = np.split(flat.astype(np.float32), [-_HIDDEN - 1, -1])
        return [hidden.reshape(-1, _HIDDEN), output, bias]

    def loss_and_slope(flat: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, output, bias = parts(flat)
        states = np.tanh(inputs @ hidden)
        logits = (states @ output + bias).astype(float)
        totals = 1 + np.add.reduceat(np.exp(logits), starts)
        errors = (np.exp(logits) / np.repeat(totals, sizes) - meant).astype(np.float32)
        inward = inputs.T @ (errors[:, None] * output * (1 - states**2))
        slope = np.hstack([inward.ravel(), errors @ states, errors.sum()])
        loss = np.log(totals).sum() - logits[meant].sum() + decay @ flat**2
        return float(loss), slope + 2 * decay * flat

    decay = np.repeat([_DECAY, _DECAY / 10], [inputs.shape[1] * _HIDDEN, _HIDDEN + 1])
    start = np.random.default_rng(seed).normal(0, 0.1, len(decay))
    options = {"maxiter": _STEPS}
    return parts(minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options).x)
