"""Fit the voice estimator: `empathos train voice`. Run it again to resume."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import Ridge

from audio_affect.clips import speech_clips
from audio_affect.estimator import standardise
from audio_affect.features import PROSODY_SIZE, voice_features
from audio_affect.whisper.model import Whisper
from dialogue_server.training.corpora import Split
from dialogue_server.training.voice.degradation import Degrader
from dialogue_server.training.voice.plain_speech import plain_readings
from dialogue_server.training.voice.recordings import EMOTION_CORPORA, recordings, samples_of
from model_kit.tensors import save_tensors

log = logging.getLogger(__name__)

_DEGRADED_SHARE = 0.5
_PENALTIES = (300, 1000, 3000, 10000)
_PROSODY_BOOST = 3  # or its few numbers are lost among Whisper's thousands


@dataclass(frozen=True)
class _Examples:
    features: np.ndarray
    shares: np.ndarray
    places: np.ndarray


def train_voice(data: Path, out: Path, whisper: Whisper, per_speaker: int) -> Path:
    """Choose each head's penalty on the validation speakers, then fit on those too."""
    train, valid = (_examples(data, s, per_speaker, whisper, out) for s in ("train", "valid"))
    mean, scale = train.features.mean(0), train.features.std(0) + 1e-6
    scale[-PROSODY_SIZE:] /= _PROSODY_BOOST
    seen, unseen = (standardise(part.features, mean, scale) for part in (train, valid))
    both = np.concatenate([seen, unseen])

    def place_errors(penalty: float) -> np.ndarray:
        misses = Ridge(penalty).fit(seen, train.places).predict(unseen) - valid.places
        return np.asarray(np.sqrt(np.mean(misses**2, axis=0)))

    def emotion_loss(penalty: float) -> float:
        weight, bias = _fit_softmax(seen, train.shares, penalty)
        return float(-(valid.shares * log_softmax(unseen @ weight.T + bias, 1)).sum(1).mean())

    errors = {penalty: place_errors(penalty) for penalty in _PENALTIES}
    losses = {penalty: emotion_loss(penalty) for penalty in _PENALTIES}
    log.info("By penalty, valence and arousal errors %s, emotion loss %s", errors, losses)
    best = min(errors, key=lambda penalty: errors[penalty].sum())
    ridge = Ridge(best).fit(both, np.concatenate([train.places, valid.places]))
    shares = np.concatenate([train.shares, valid.shares])
    weight, bias = _fit_softmax(both, shares, min(losses, key=losses.__getitem__))
    tensors = {
        "mean": mean,
        "scale": scale,
        "emotion.weight": weight,
        "emotion.bias": bias,
        "circumplex.weight": ridge.coef_,
        "circumplex.bias": ridge.intercept_,
        "circumplex.error": errors[best],
    }
    path = out / "voice.safetensors"
    save_tensors(path, "voice", {k: v.astype(np.float32) for k, v in tensors.items()}, {})
    return path


def _examples(data: Path, split: Split, per_speaker: int, whisper: Whisper, out: Path) -> _Examples:
    chosen = [r for corpus in EMOTION_CORPORA for r in recordings(data, corpus, split, per_speaker)]
    if split == "train":
        chosen += plain_readings(data, out / "plain", 4 * per_speaker)
    degrader = Degrader(data)
    (out / "features").mkdir(parents=True, exist_ok=True)
    rows = []
    for number, recording in enumerate(chosen):
        if number % 200 == 0:
            log.info("Listening to %s clip %d of %d", split, number + 1, len(chosen))
        kept = out / "features" / f"{recording.path.stem}.npy"
        if not kept.exists():
            rng = np.random.default_rng(list(recording.path.stem.encode()))
            samples = samples_of(recording.path)
            if rng.random() < _DEGRADED_SHARE:
                samples = degrader.degrade(samples, rng)
            if not (clips := speech_clips(samples)):
                continue
            np.save(out / "partial.npy", voice_features(clips[0], whisper.encode(clips[0])))
            (out / "partial.npy").replace(kept)
        rows.append((np.load(kept), recording.shares, recording.place))
    return _Examples(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


def _fit_softmax(
    features: np.ndarray, shares: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression on shares of a vote, where scikit-learn's takes one label a row."""

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        table = flat.reshape(shares.shape[1], -1).astype(np.float32)
        weight, bias = table[:, :-1], table[:, -1]
        predicted = log_softmax(features @ weight.T + bias, 1)
        misses = np.exp(predicted) - shares
        loss = -(shares * predicted).sum(dtype=float) + penalty / 2 * np.square(weight).sum()
        gradient = np.column_stack([misses.T @ features + penalty * weight, misses.sum(0)])
        return float(loss), gradient.ravel().astype(float)

    start = np.zeros(shares.shape[1] * (features.shape[1] + 1))
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-7)
    table = fitted.x.reshape(shares.shape[1], -1)
    return table[:, :-1], table[:, -1]
