"""Shaping recordings: where their sound begins and ends, their level, pauses and the room."""

from collections.abc import Sequence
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

Span = tuple[int, int]  # a word's first sample, and the one after its last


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


def trimmed(samples: np.ndarray, noise: float, words: Sequence[Span] = ()) -> np.ndarray:
    """From the first sound to the last, to within 10 ms. `words` are kept, however faint."""
    sounding = np.flatnonzero(_levels(samples) > _ABOVE_NOISE * noise) * _STEP
    edges = [*sounding, *(sounding + _STEP), *(edge for word in words for edge in word)]
    if not edges:
        raise ValueError("The recording holds no sound above its noise.")
    kept = samples[min(edges) : max(edges)]
    positions = np.arange(len(kept))
    from_edge = np.minimum(positions, positions[::-1]) + 1
    return np.asarray(kept * np.minimum(from_edge / _FADE, 1), np.float32)


def pause_positions(words: list[str]) -> list[int]:
    """How many words may come before a pause in mid-sentence."""
    counts = range(_WORDS_EACH_SIDE, len(words) - _WORDS_EACH_SIDE + 1)
    return [count for count in counts if words[count - 1][-1].isalpha()]


def with_pause(
    samples: np.ndarray, noise: float, words: Sequence[Span], before: int, seconds: float
) -> np.ndarray:
    """Parts the first `before` words from the rest, at the quietest point between them."""
    first, last = words[before - 1][1] // _STEP, words[before][0] // _STEP
    cut = (first + int(_levels(samples)[first : last + 1].argmin())) * _STEP
    rest = [(start - cut, end - cut) for start, end in words[before:]]
    halves = trimmed(samples[:cut], noise, words[:before]), trimmed(samples[cut:], noise, rest)
    return np.concatenate([halves[0], np.zeros(round(seconds * RATE), np.float32), halves[1]])


@cache
def room_noise(seconds: int = 10) -> np.ndarray:
    """Faint and steady, with more rumble than hiss."""
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=seconds * RATE))
    return np.asarray(noise * ROOM_LEVEL / level(noise), np.float32)
