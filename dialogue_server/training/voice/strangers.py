"""Fitting what the estimator does with a voice unlike those that were rated."""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from audio_affect.estimator import VoiceEstimator, texture
from audio_affect.familiarity import KEPT, Familiarity
from audio_affect.features import VoiceFeatures
from audio_affect.head import PORTRAYALS, VOICE_EMOTIONS
from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE
from dialogue_server.training.voice.everyday import CHILDREN, LONE_WORDS, Part, everyday
from dialogue_server.training.voice.recordings import Recording, drawn

_EACH_SPEAKER, _COMPONENTS = 5, 24
_MARGIN, _SOFTNESS = 0.35, 0.05  # in the residual's logarithm, beyond nearly all rated clips'
_NEUTRAL_PROB = 0.55  # so a strange voice is weak evidence even of calm


def plain_recordings(
    data: Path, part: Part = "train", each: int = _EACH_SPEAKER
) -> list[Recording]:
    """From whichever of the corpora are there."""
    point = SERVING_TABLE[NEUTRAL]
    clips = [
        Recording(one.path, corpus, one.speaker, NEUTRAL, point, age=one.age)
        for corpus in (CHILDREN, LONE_WORDS)
        if (data / "speech" / corpus).is_dir()
        for one in everyday(data, corpus, part)
    ]
    return drawn(clips, each)


def familiarity(
    estimator: VoiceEstimator, rated: list[VoiceFeatures], plain: list[VoiceFeatures]
) -> Familiarity:
    rows = np.array([texture(sound) for sound in rated + plain])
    mean, scale = rows[: len(rated)].mean(0), rows[: len(rated)].std(0) + 1e-3
    standard = (rows - mean) / scale
    basis = randomized_svd(standard[: len(rated)], _COMPONENTS, random_state=0)[2]
    tensors = {"mean": mean, "scale": scale, "basis": basis}
    residuals = [Familiarity(tensors).residual(row) for row in rows[: len(rated)]]
    tensors["limit"] = np.array([np.quantile(residuals, 0.99) + _MARGIN, _SOFTNESS])

    probe = LogisticRegression(C=0.05, max_iter=300).fit(
        standard, np.arange(len(rows)) >= len(rated)
    )
    tensors["probe"] = probe.coef_[0] / scale
    tensors["probe"][-1] = probe.intercept_[0] - tensors["probe"][:-1] @ mean[:-1]

    outputs = KEPT * np.array([estimator.outputs(sound) for sound in plain])
    tensors["shift"] = np.append(_to_neutral(outputs[:, :-2]), -outputs[:, -2:].mean(0))
    tensors["shift"][-2:] += SERVING_TABLE[NEUTRAL]
    return Familiarity(tensors)


def _to_neutral(logits: np.ndarray) -> np.ndarray:
    """The biases with which these are neutral, on the whole, and lean to no emotion."""
    target = np.full(len(PORTRAYALS), 0.005)
    target[: len(VOICE_EMOTIONS)] = (1 - _NEUTRAL_PROB) / (len(VOICE_EMOTIONS) - 1)
    target[PORTRAYALS.index(NEUTRAL)] = _NEUTRAL_PROB
    fit = minimize(lambda bias: -log_softmax(logits + bias, 1).mean(0) @ target, 0 * target)
    return np.asarray(fit.x)
