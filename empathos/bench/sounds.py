"""Shaping recordings: where their sound begins and ends, their level, pauses and the room."""

import random
from functools import cache

import numpy as np
from scipy.signal import lfilter

from audio_affect.sound import RATE, level

ROOM_LEVEL = 10 ** (-60 / 20)
SPEECH_LEVEL = 10 ** (-24 / 20)
PAUSE_SECONDS = (0.5, 1.2)

_STEP = RATE // 100
_ABOVE_NOISE = 2.0  # 6 dB
_FADE = RATE // 200
_WORDS_EACH_SIDE = 2


def _levels(samples: np.ndarray) -> np.ndarray:
    steps = np.pad(samples, (0, -len(samples) % _STEP), "reflect").reshape(-1, _STEP)
    return np.asarray(np.sqrt(np.square(steps).mean(1)))


def levelled(samples: np.ndarray) -> np.ndarray:
    """The louder half of the recording sets the level, so that its silences do not."""
    levels = _levels(samples)
    gain = SPEECH_LEVEL / level(levels[levels >= np.median(levels)])
    return np.asarray(samples * min(gain, 0.9 / np.abs(samples).max()), np.float32)


def noise_of(samples: np.ndarray) -> float:
    """The level that sound must stand out from: the room's, or the recording's own."""
    return max(ROOM_LEVEL, float(np.percentile(_levels(samples), 5)))


def trimmed(samples: np.ndarray, noise: float) -> np.ndarray:
    """From the first sound to the last, to within 10 ms."""
    sounding = np.flatnonzero(_levels(samples) > _ABOVE_NOISE * noise)
    if not len(sounding):
        raise ValueError("The recording holds no sound above its noise.")
    kept = samples[sounding[0] * _STEP : (sounding[-1] + 1) * _STEP]
    places = np.arange(len(kept))
    from_edge = np.minimum(places, places[::-1]) + 1
    return np.asarray(kept * np.minimum(from_edge / _FADE, 1), np.float32)


def pause_places(words: list[str]) -> list[int]:
    """How many words may come before a pause in mid-sentence."""
    counts = range(_WORDS_EACH_SIDE, len(words) - _WORDS_EACH_SIDE + 1)
    return [count for count in counts if words[count - 1][-1].isalpha()]


def with_pause(
    samples: np.ndarray, gap: tuple[int, int], noise: float, rng: random.Random
) -> np.ndarray:
    """Parts two words at the quietest point of their `gap`, by exactly the pause that is drawn."""
    first, last = gap[0] // _STEP, gap[1] // _STEP
    cut = (first + int(_levels(samples)[first : last + 1].argmin())) * _STEP
    pause = np.zeros(round(rng.uniform(*PAUSE_SECONDS) * RATE), np.float32)
    return np.concatenate([trimmed(samples[:cut], noise), pause, trimmed(samples[cut:], noise)])


@cache
def room_noise(seconds: int = 10) -> np.ndarray:
    """Faint and steady, with more rumble than hiss."""
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=seconds * RATE))
    return np.asarray(noise * ROOM_LEVEL / level(noise), np.float32)
