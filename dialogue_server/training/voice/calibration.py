"""Fitting the confidence and the errors to speakers that the heads have not heard."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from audio_affect.estimator import INTERVAL_80, VoiceEstimator, doubts, texture
from audio_affect.features import VoiceFeatures
from audio_affect.head import PORTRAYALS
from dialogue_server.training.voice.degradation import CLEAN, NEAR, ROOM, ROUGH, SHORT
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import Recording, by_corpus, by_person
from dialogue_server.training.voice.scoring import heard_by
from dialogue_server.training.voice.strangers import familiarity

# Clean twice, so that the many poor takes do not widen the intervals of good sound.
_TAKES = [CLEAN, CLEAN, f"{ROUGH}0", ROOM, SHORT]
_COVERAGE, _PENALTY = 0.8, 1e-4
_RIDGE, _PARTS = 10, 4
_MARGIN = 1.645  # standard errors: a one-sided bound of 95 %


def calibrated(
    estimator: VoiceEstimator, library: Library, clips: list[Recording]
) -> VoiceEstimator:
    library.prepare(clips, _TAKES[1:])
    clean = [one for one in heard_by(estimator, library, clips) if one.clip.emotion]
    if clean:
        logits = np.log(np.array([one.probs for one in clean]) + 1e-12)
        truths = np.arange(len(clean)), [PORTRAYALS.index(str(one.clip.emotion)) for one in clean]
        best = minimize_scalar(
            lambda t: -log_softmax(logits / t, 1)[truths].mean(), bounds=(0.3, 3)
        )
        estimator = replace(estimator, temperature=estimator.temperature * float(best.x))

    takes = [(one, take) for take in _TAKES for one in heard_by(estimator, library, clips, take)]
    sounds = [found for one, take in takes if (found := library.features(one.clip, take))]
    textures = np.array([texture(sound) for sound in sounds])
    misses = np.array([np.abs(one.point - one.clip.point) for one, _ in takes])
    # The errors are fitted to a hardness that has not seen the clip, as in serving.
    numbers = {clip: number for number, clip in enumerate(clips)}
    parts = np.array([numbers[one.clip] % _PARTS for one, _ in takes])
    unseen = {
        part: _hardness_fit(textures[parts != part], misses[parts != part]) for part in {*parts}
    }
    signs = [
        doubts(sound, one.probs, one.point, unseen[part])
        for (one, _), sound, part in zip(takes, sounds, parts, strict=True)
    ]
    return replace(
        estimator,
        error_weights=np.array([_quantile_fit(np.array(signs), column) for column in misses.T]),
        hardness_weights=_hardness_fit(textures, misses),
    )


def for_new_settings(
    estimator: VoiceEstimator,
    library: Library,
    clips: list[Recording],
    plain: Sequence[Recording],
    readings: Sequence[Recording],
) -> VoiceEstimator:
    """With intervals that hold in every corpus, and less trust in a voice unlike theirs.

    `plain` is real speech that nobody rated. The synthesised `readings` were trained on.
    """
    estimator = widened(replace(estimator, familiarity=None), library, clips)
    if not plain:
        return estimator
    rated = _sounds(library, clips, _TAKES[1:]) + _sounds(library, readings, [CLEAN, NEAR])
    unrated = _sounds(library, plain, [CLEAN, NEAR])
    return replace(estimator, familiarity=familiarity(estimator, rated, unrated))


def widened(estimator: VoiceEstimator, library: Library, clips: list[Recording]) -> VoiceEstimator:
    corpora = [
        [
            np.array([np.abs(one.point - one.clip.point) / one.error for one in heard])
            for own in by_person(corpus).values()
            if (heard := heard_by(estimator, library, own))
        ]
        for corpus in by_corpus(clips).values()
    ]
    weights = estimator.error_weights.copy()
    weights[:, 0] += log_widening([people for people in corpora if people])
    return replace(estimator, error_weights=weights)


def log_widening(corpora: list[list[np.ndarray]]) -> np.ndarray:
    """From each speaker's misses, [clip, axis], in errors: what every corpus needs on each axis.

    People differ, so a corpus with few of them is given a margin for its other speakers.
    """

    def needed(misses: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(np.quantile(misses, _COVERAGE, 0) / INTERVAL_80 + 1e-3))

    each = [np.array([*map(needed, people)]) for people in corpora]
    squares = sum(np.square(own - own.mean(0)).sum(0) for own in each)
    spread = np.sqrt(squares / max(sum(len(own) - 1 for own in each), 1))
    bounds = [needed(np.vstack(own)) + _MARGIN * spread / len(own) ** 0.5 for own in corpora]
    return np.asarray(np.max(bounds, 0).clip(0))


def _sounds(library: Library, clips: Sequence[Recording], takes: list[str]) -> list[VoiceFeatures]:
    library.prepare(list(clips), takes)
    return [found for clip in clips for take in takes if (found := library.features(clip, take))]


def _hardness_fit(textures: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """A ridge regression to how far the logarithm of a miss lies above the usual."""
    if not len(textures):
        return np.zeros(textures.shape[1])
    mean, scale = textures.mean(0), textures.std(0) + 1e-3
    rows, targets = (textures - mean) / scale, np.log(misses + 0.05).mean(1)
    spread = rows.T @ rows / len(rows) + _RIDGE * np.eye(rows.shape[1])
    weights: np.ndarray = np.linalg.solve(spread, rows.T @ targets / len(rows)) / scale
    weights[-1] = -weights @ mean
    return weights


def _quantile_fit(signs: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Weights for which `_COVERAGE` of the misses fall inside the interval."""

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        over = np.log(misses / INTERVAL_80 + 1e-3) - signs @ weights
        slopes, free = _COVERAGE - (over < 0), np.append(0, weights[1:])
        loss = (slopes * over).mean() + _PENALTY * free @ free
        return float(loss), -slopes @ signs / len(signs) + 2 * _PENALTY * free

    return np.asarray(minimize(loss_and_gradient, np.zeros(signs.shape[1]), jac=True).x)
