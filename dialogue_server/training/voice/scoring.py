"""Estimates for speakers that the heads never heard, and the figures that sum them up."""

import random
from dataclasses import dataclass

import numpy as np

from audio_affect.estimator import INTERVAL_80, VoiceEstimate, VoiceEstimator, usual_register
from audio_affect.features import Register
from audio_affect.head import PORTRAYALS, VOICE_EMOTIONS
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.degradation import CLEAN
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import Recording, by_person

AXES = ("valence", "arousal")
_EARLIER_TURNS, _CONFIDENCE_BINS, _RESAMPLES = 5, 10, 500


@dataclass(frozen=True)
class Heard:
    clip: Recording
    voice: VoiceEstimate

    @property
    def probs(self) -> np.ndarray:
        return np.array(list(self.voice.portrayals.values()))

    @property
    def point(self) -> np.ndarray:
        return np.array([self.voice.valence, self.voice.arousal])

    @property
    def error(self) -> np.ndarray:
        return np.array([self.voice.valence_error, self.voice.arousal_error])


def heard_by(
    estimator: VoiceEstimator,
    library: Library,
    clips: list[Recording],
    take: str = CLEAN,
    acquainted: bool = False,
) -> list[Heard]:
    """`acquainted` gives each clip some of its speaker's others as earlier turns."""
    library.prepare(clips, [take])
    heard = []
    for person, own in by_person(clips).items():
        stranger, rng = estimator.stranger_to(person), random.Random(person)
        found = {clip: features for clip in own if (features := library.features(clip, take))}
        for clip, features in found.items():
            earlier: list[Register] = []
            if acquainted:
                others = [f.register for f in found.values() if f is not features]
                earlier = rng.sample(others, min(_EARLIER_TURNS, len(others)))
            heard.append(Heard(clip, stranger.estimate(features, usual_register(earlier))))
    return heard


def figures(heard: list[Heard], calibration: bool = True) -> Figures:
    """Of one corpus. An emotion is chosen among those that its clips portray."""
    found: Figures = {"clips": len(heard), "speakers": len({one.clip.person for one in heard})}
    if labelled := [one for one in heard if one.clip.emotion]:
        found |= _emotion_figures(labelled, calibration)
    if len(heard) < 2:
        return found
    points, targets = np.array([h.point for h in heard]), np.array([h.clip.point for h in heard])
    errors = np.array([one.error for one in heard])
    for axis, name in enumerate(AXES):
        misses = np.abs(points - targets)[:, axis]
        if np.ptp(targets[:, axis]) and np.ptp(points[:, axis]):
            found[f"{name}_r"] = float(np.corrcoef(points[:, axis], targets[:, axis])[0, 1])
        found[f"{name}_miss"] = float(misses.mean())
        if calibration:
            found[f"{name}_error"] = float(errors[:, axis].mean())
            found[f"{name}_coverage"] = float(np.mean(misses <= INTERVAL_80 * errors[:, axis]))
    return found


def _emotion_figures(heard: list[Heard], calibration: bool) -> Figures:
    names = [name for name in PORTRAYALS if name in {one.clip.emotion for one in heard}]
    served = {*names} <= {*VOICE_EMOTIONS}
    answers = [one.voice.emotions if served else one.voice.portrayals for one in heard]
    probs = np.array([[answer[name] for name in names] for answer in answers]) + 1e-12
    probs /= probs.sum(1, keepdims=True)
    truths = np.array([names.index(str(one.clip.emotion)) for one in heard])
    people = np.unique([one.clip.person for one in heard], return_inverse=True)[1]
    confusions = np.zeros((people.max() + 1, len(names), len(names)), int)
    np.add.at(confusions, (people, truths, probs.argmax(1)), 1)
    draws = np.random.default_rng(0).integers(len(confusions), size=(_RESAMPLES, len(confusions)))
    resampled = [_unweighted_accuracy(confusions[draw].sum(0)) for draw in draws]
    found: Figures = {
        "accuracy": _unweighted_accuracy(confusions.sum(0)),
        "accuracy_interval": np.percentile(resampled, [2.5, 97.5]).tolist(),
        "emotions": names,
        "confusion": confusions.sum(0).tolist(),
    }
    if calibration:
        confidence, right = probs.max(1), probs.argmax(1) == truths
        bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
        members = [bins == number for number in np.unique(bins)]
        rows = [[confidence[m].mean(), right[m].mean(), int(m.sum())] for m in members]
        found["calibration_error"] = sum(abs(c - r) * n for c, r, n in rows) / len(heard)
        found["reliability"] = rows
    return found


def _unweighted_accuracy(confusion: np.ndarray) -> float:
    counts = confusion.sum(1)
    return float(np.mean(confusion.diagonal()[counts > 0] / counts[counts > 0]))
