"""An ordinal model of a scale's anchors, since an encoder finds "never" and "always" much alike.

A head reads a phrase as one of some fifty senses, such as "hardly ever" or "a bit worse". Each
has a place on up to three axes, and votes for the label that lies nearest to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dialogue_server.persona.commands.classifier import wording
from dialogue_server.persona.heads import Heads

# "Terrible" is much of a trouble and none of a pleasure, so the question chooses between those two.
AXES = ("trouble", "pleasure", "favour")
_GRADED = ("frequency", "amount", "trouble", "quality", "change", "comparison", "agreement")
FAMILIES = (*_GRADED, "reply", "unsure", "remark", "elsewhere", "refusal", "thing")
CONCERNS = AXES[:2]
_BUCKETS, _WORDING_WEIGHT = 2**12, 35
# On an axis, which runs from 0 to 1.
_TIE, _NEAR, _WIDE = 0.04, 0.15, 0.4
_EVENNESS = 0.2  # how far labels are drawn towards equal steps, which parts those of one sense


class Ruler(NamedTuple):
    """A step's labels, laid out on the axes."""

    votes: np.ndarray  # [sense, label, measure]: see `ruler_of`
    fits: np.ndarray  # how well the labels run along the amount's axis, and along favour's


def sense_inputs(texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """The words go beside the vector, for idioms."""
    return np.hstack([vectors, _WORDING_WEIGHT * wording(texts, _BUCKETS).toarray()], dtype="f4")


def ruler_of(heads: Heads, senses: np.ndarray, troubled: float) -> Ruler:
    """`senses` is [label, sense]. `troubled` is the probability that the question is of a trouble.

    The measures are the vote by amount, by favour and by both, and the nearness by both.
    """
    places = heads.tensors["senses.places"]
    on, places = ~np.isnan(places), np.nan_to_num(places)
    laid = [_laid_out(senses @ on[:, axis], senses @ places[:, axis]) for axis in range(len(AXES))]
    points, fits = (np.array(part) for part in zip(*laid, strict=True))
    fits *= (troubled, 1 - troubled, 1)
    reached = np.clip(places, points.min(1), points.max(1))
    gaps = np.abs(reached[:, None] - points.T)  # [sense, label, axis]
    weights = (on * fits)[:, None]
    shares = weights / np.maximum(weights.sum(2, keepdims=True), 0.5)
    votes, near = softmax(-gaps / _TIE, axis=1), np.exp(-((gaps / _NEAR) ** 2))
    parts = (votes * weights)[..., :2], (votes * weights)[..., 2:], votes * shares, near * shares
    measures = np.stack([part.sum(2) for part in parts], axis=2)
    # A sense that some label has needs no measuring.
    held = senses.T * on.any(1, keepdims=True)
    held /= np.maximum(held.sum(1, keepdims=True), 1)
    measures[..., 2] = held + (1 - held.sum(1, keepdims=True)) * measures[..., 2]
    return Ruler(measures, np.array([fits[:2].sum(), fits[2]]))


def _laid_out(on: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, float]:
    """Each label's point, and how well they fit. One with no place takes it from its rank."""
    ranks, on = np.arange(len(on)), on + 1e-3
    points = totals / on
    line = np.polyval(np.polyfit(ranks, points, 1, w=np.sqrt(on)), ranks)
    spread = np.average((points - np.average(points, weights=on)) ** 2, weights=on)
    straightness = 1 - np.average((points - line) ** 2, weights=on) / (spread + 1e-6)
    points = line + (1 - _EVENNESS) * np.minimum(on, 1) * (points - line)
    return points, float(straightness**2 * on.mean() ** 2 * min(np.ptp(points) / _WIDE, 1))
