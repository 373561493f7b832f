"""Telling the person in a conversation from a television, or from talk across the room."""

from collections import deque
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from audio_affect.clips import frame_levels
from audio_affect.features import STEP_FRAMES, VoiceFeatures
from audio_affect.sound import RATE
from audio_affect.whisper.graphs import WIDTH
from audio_affect.whisper.spectrogram import FRAME
from model_kit.tensors import Tensors, load_tensors, save_tensors

SHIPPED_VOICEPRINTS = Path(__file__).with_name("voiceprints.safetensors")

# Below the person's level. From the first a voice may be distant, if it is clearly another's. By
# the second it must be clearly theirs not to be.
FAINT_DB, _FAR_DB = 10, 15
_KEPT_TURNS = 5
_PEAK_FRAMES = 5  # 100 ms, so that one plosive or a knock does not set a level
_LEAD_IN, _SHORTEST_PART = RATE // 4, RATE  # samples


class Voiceprint(NamedTuple):
    level_db: float
    direction: np.ndarray  # of length 1


@dataclass(frozen=True)
class Voiceprints:
    """Linear discriminants of speakers, and the `likeness` that a faint and a far voice need.

    Its second row is for when another voice has just been heard, and a faint one is likelier that.
    """

    tensors: Tensors

    @classmethod
    @cache
    def load(cls, path: Path = SHIPPED_VOICEPRINTS) -> Self:
        return cls(load_tensors(path, "speakers")[0])

    def save(self, path: Path) -> None:
        tensors = {name: tensor.astype(np.float32) for name, tensor in self.tensors.items()}
        save_tensors(path, "speakers", tensors, {})

    def direction(self, summary: np.ndarray) -> np.ndarray:
        point = (summary - self.tensors["mean"]) @ self.tensors["projection"]
        return np.asarray(point / (np.linalg.norm(point) + 1e-9))


def vowel_summary(features: VoiceFeatures) -> np.ndarray:
    """Of the lowest voice layer, and pitch. The higher layers tell more of words than of voices."""
    steps = features.steps.astype(np.float32)
    weights = expit((steps[:, -STEP_FRAMES:].mean(1) + 8) / 3)
    return np.append(weights @ steps[:, :WIDTH] / weights.sum(), features.prosody[:3])


def loudness_db(samples: np.ndarray) -> float:
    """Of the stressed vowels, which no pause or background changes."""
    levels = np.sort(np.append(frame_levels(samples), 1e-6))
    peak = levels[-_PEAK_FRAMES:][0]
    return float(20 * np.log10(levels[levels >= peak / 3].mean() + 1e-9))


def likeness(direction: np.ndarray, known: list[np.ndarray]) -> float:
    mean = np.mean(known, 0)
    return float(direction @ mean / (np.linalg.norm(mean) + 1e-9))


class KnownVoice:
    """Of the last few turns that were answered. It lives in memory, and no longer than a stream."""

    def __init__(self) -> None:
        self._prints: tuple[Voiceprint, ...] = ()  # replaced whole, as another thread reads it
        self._background = deque[float](maxlen=_KEPT_TURNS)

    @property
    def level_db(self) -> float | None:
        levels = sorted(one.level_db for one in self._prints)
        return levels[len(levels) // 2] if levels else None

    @property
    def background_db(self) -> float | None:
        """Of the distant voices that have been heard lately."""
        return max(self._background, default=None)

    def learn(self, voiceprint: Voiceprint) -> None:
        """Not from a faint turn beside a television, whose level would then become the person's."""
        if not (self._background and self.is_faint(voiceprint.level_db)):
            self._prints = (*self._prints, voiceprint)[-_KEPT_TURNS:]

    def overhear(self, level_db: float) -> None:
        self._background = deque([*self._background, level_db], _KEPT_TURNS)

    def forget_background(self) -> None:
        self._background = deque(maxlen=_KEPT_TURNS)

    def forget(self) -> None:
        self._prints = ()
        self.forget_background()

    def is_faint(self, level_db: float) -> bool:
        usual = self.level_db
        return usual is not None and usual - level_db >= FAINT_DB

    def is_distant(self, voiceprint: Voiceprint, voiceprints: Voiceprints) -> bool:
        """Far quieter, and another's: a person who drops their own voice is still heard."""
        prints, usual = self._prints, self.level_db
        if usual is None or not self.is_faint(voiceprint.level_db):
            return False
        own = [one.direction for one in prints if usual - one.level_db < FAINT_DB]
        limits = voiceprints.tensors["likeness"][1 if self._background else 0]
        needed = np.interp(usual - voiceprint.level_db, (FAINT_DB, _FAR_DB), limits)
        return bool(own and likeness(voiceprint.direction, own) < needed)

    def steps_in(self, samples: np.ndarray) -> int | None:
        """Where a near voice begins, if a distant one was already talking."""
        usual, background = self.level_db, self.background_db
        if usual is None or background is None:
            return None
        near = np.flatnonzero(frame_levels(samples) > 10 ** ((usual + background + 4) / 40))
        start = int(near[0]) * FRAME - _LEAD_IN if len(near) else 0
        return start if start >= _SHORTEST_PART else None
