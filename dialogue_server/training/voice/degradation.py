"""Studio recordings made to sound as they would through a robot's microphones."""

from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve, lfilter

from audio_affect.sound import level
from dialogue_server.training.voice.recordings import manifest, samples_of


class Degrader:
    def __init__(self, data: Path) -> None:
        self._rooms = [samples_of(row["path"]) for row in manifest(data, "rir")]
        self._noises = [samples_of(row["path"]) for row in manifest(data, "noise")]

    def degrade(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 0.6:
            room = self._rooms[rng.integers(len(self._rooms))]
            samples = fftconvolve(samples, room)[: len(samples)]
        if rng.random() < 0.5:
            noise = np.resize(self._noises[rng.integers(len(self._noises))], len(samples))
        else:  # a fan: noise that falls away above a low rumble
            noise = lfilter([1], [1, -rng.uniform(0.6, 0.98)], rng.normal(size=len(samples)))
        gain = level(samples) / (level(noise) + 1e-6) / 10 ** (rng.uniform(10, 30) / 20)
        return np.asarray(samples + gain * noise, np.float32)
