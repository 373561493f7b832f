"""Fitting the confidence and the errors to speakers that the heads have not heard."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from audio_affect.estimator import INTERVAL_80, VoiceEstimator, doubts
from audio_affect.head import PORTRAYALS
from dialogue_server.training.voice.degradation import CLEAN, ROOM, ROUGH, SHORT
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import Recording
from dialogue_server.training.voice.scoring import heard_by

# Clean twice, so that the many poor takes do not widen the intervals of good sound.
_TAKES = [CLEAN, CLEAN, f"{ROUGH}0", ROOM, SHORT]
_COVERAGE, _PENALTY = 0.8, 1e-4


def calibrated(
    estimator: VoiceEstimator, library: Library, clips: list[Recording]
) -> VoiceEstimator:
    library.prepare(clips, _TAKES[1:])
    clean = [one for one in heard_by(estimator, library, clips) if one.clip.emotion]
    if clean:
        logits = np.log(np.array([one.shares for one in clean]) + 1e-12)
        truths = np.arange(len(clean)), [PORTRAYALS.index(str(one.clip.emotion)) for one in clean]
        best = minimize_scalar(
            lambda t: -log_softmax(logits / t, 1)[truths].mean(), bounds=(0.3, 3)
        )
        estimator = replace(estimator, temperature=estimator.temperature * float(best.x))

    signs, misses = [], []
    for take in _TAKES:
        for one in heard_by(estimator, library, clips, take):
            features = library.features(one.clip, take)
            assert features
            signs.append(doubts(features, one.shares, one.place))
            misses.append(np.abs(one.place - one.clip.place))
    weights = [_quantile_fit(np.array(signs), column) for column in np.transpose(misses)]
    return replace(estimator, error_weights=np.array(weights))


def _quantile_fit(signs: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Weights for which `_COVERAGE` of the misses fall inside the interval."""

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        over = np.log(misses / INTERVAL_80 + 1e-3) - signs @ weights
        slopes, free = _COVERAGE - (over < 0), np.append(0, weights[1:])
        loss = (slopes * over).mean() + _PENALTY * free @ free
        return float(loss), -slopes @ signs / len(signs) + 2 * _PENALTY * free

    return np.asarray(minimize(loss_and_gradient, np.zeros(signs.shape[1]), jac=True).x)
