"""Outcomes summed up, each figure with a 95 % bootstrap interval over conversations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL, PAPER_TABLE
from dialogue_server.training.report.scoring import Outcome

Figures = dict[str, Any]
_RESAMPLES, _CONFIDENCE_BINS = 1000, 10


def figure(*columns: ArrayLike, of: Callable[..., float] = float) -> Figures:
    """A function `of` the columns' means."""
    table = np.array(columns, float)
    draws = np.random.default_rng(0).integers(table.shape[1], size=(_RESAMPLES, table.shape[1]))
    low, high = np.percentile([of(*table[:, draw].mean(1)) for draw in draws], [2.5, 97.5])
    return {"value": round(of(*table.mean(1)), 4), "interval": [round(low, 4), round(high, 4)]}


def summarise(outcomes: list[Outcome]) -> Figures:
    probs, labels = np.array([o.probs for o in outcomes]), _column(outcomes, "emotion")
    truths = np.array([EMOTIONS.index(label) for label in labels])
    points = _column(outcomes, "point")
    errors = (points - [PAPER_TABLE[label] for label in labels]) ** 2
    confusion = np.zeros((len(EMOTIONS),) * 2, int)
    np.add.at(confusion, (truths, probs.argmax(1)), 1)
    figures = {
        "conversations": len(outcomes),
        "accuracy": figure(hits(outcomes)),
        "top_3_accuracy": figure((np.argsort(-probs)[:, :3] == truths[:, None]).any(1)),
        "accuracy_at_opening": figure(_column(outcomes, "at_opening") == labels),
        "openings_read_as_neutral": figure(_column(outcomes, "at_opening") == NEUTRAL),
        "valence_mse": figure(errors[:, 0]),
        "arousal_mse": figure(errors[:, 1]),
        **_calibration(probs.max(1), hits(outcomes)),
        "confusion": confusion.tolist(),
        "mean_places": {
            n: points[labels == n].mean(0).round(3).tolist() for n in sorted({*labels})
        },
    }
    if any(outcome.tokens for outcome in outcomes):
        for unit in ("token", "word"):
            columns = _column(outcomes, "nll"), _column(outcomes, f"{unit}s")
            figures[f"perplexity_per_{unit}"] = figure(*columns, of=lambda s, n: np.exp(s / n))
    return figures


def compare(outcomes: list[Outcome], reference: list[Outcome]) -> Figures:
    """How `outcomes` differ from the `reference`'s, on the same conversations."""
    figures = {
        "conversations": len(outcomes),
        "accuracy_change": figure(hits(outcomes).astype(int) - hits(reference)),
    }
    if any(outcome.tokens for outcome in outcomes):
        extra = _column(outcomes, "nll") - _column(reference, "nll")
        tokens = _column(outcomes, "tokens")
        figures["perplexity_change"] = figure(extra, tokens, of=lambda s, n: np.expm1(s / n))
    return figures


def hits(outcomes: list[Outcome]) -> np.ndarray:
    return np.array([EMOTIONS[outcome.probs.argmax()] == outcome.emotion for outcome in outcomes])


def _column(outcomes: list[Outcome], name: str) -> np.ndarray:
    return np.array([getattr(outcome, name) for outcome in outcomes])


def _calibration(confidences: np.ndarray, correct: np.ndarray) -> Figures:
    bins = np.minimum(confidences * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    members = [bins == number for number in np.unique(bins)]
    # A bin's share of all the conversations' overconfidence; their sizes sum to the usual error.
    gaps = [(confidences - correct) * member for member in members]
    return {
        "calibration_error": figure(*gaps, of=lambda *means: float(np.abs(means).sum())),
        "reliability": [
            [round(confidences[m].mean(), 3), round(correct[m].mean(), 3), int(m.sum())]
            for m in members
        ],
    }
