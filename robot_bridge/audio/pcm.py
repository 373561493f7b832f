"""Arithmetic on 16-bit audio, without numpy, which a robot may lack."""

from __future__ import division

import array
import math
import operator
import sys

MYPY = False
if MYPY:
    from collections.abc import Sequence

RATE = 16000
FRAME_SECONDS = 0.02
FRAME_BYTES = 640
_FRONT_OF_FOUR = 2  # left, right, front, rear


def samples_of(pcm):
    # type: (bytes) -> array.array[int]
    return array.array("h", pcm)


def bytes_of(samples):
    # type: (array.array[int]) -> bytes
    if sys.version_info[0] == 2:
        return samples.tostring()
    return samples.tobytes()


def level(samples):
    # type: (Sequence[int]) -> float
    """Root mean square, where 1 is full scale."""
    return math.sqrt(sum(map(operator.mul, samples, samples)) / len(samples)) / 32768


def vowel_level(samples):
    # type: (Sequence[int]) -> float
    """The level from about 600 to 2,500 Hz, which a vowel fills and a hum does not."""
    slow = [sum(four) for four in zip(samples[::4], samples[1::4], samples[2::4], samples[3::4])]
    return level([a - 2 * b + c for a, b, c in zip(slow, slow[1:], slow[2:])]) / 4


def decibels(amplitude):
    # type: (float) -> float
    return 20 * math.log10(max(amplitude, 1e-5))


def percentile(values, percent):
    # type: (Sequence[float], float) -> float
    return sorted(values)[int((len(values) - 1) * percent / 100 + 0.5)]


class Converter(object):
    """Any rate and number of interleaved channels to 16 kHz mono."""

    def __init__(self):
        # type: () -> None
        self._rest = samples_of(b"")
        self._position = 0.0

    def convert(self, pcm, channels, rate):
        # type: (bytes, int, int) -> bytes
        if (channels, rate) == (1, RATE):
            return pcm
        front = _FRONT_OF_FOUR if channels == 4 else 0
        samples = self._rest + samples_of(pcm)[front::channels]
        step, position, converted = rate / RATE, self._position, samples_of(b"")
        width = int(math.ceil(step))  # averaging keeps most of the treble from folding down
        while position + width <= len(samples):
            converted.append(sum(samples[int(position) : int(position) + width]) // width)
            position += step
        self._rest, self._position = samples[int(position) :], position % 1
        return bytes_of(converted)
