"""The robot's audio buffers, whatever their size and rate, as timed 16 kHz mono."""

from __future__ import division

import collections
import logging

from robot_bridge.audio.pcm import RATE, Converter, percentile

MYPY = False
if MYPY:
    from typing import Any

log = logging.getLogger(__name__)

_RATES = (RATE, 22050, 32000, 44100, 48000)
_ALL_CHANNELS_RATE = 48000  # the only rate at which NAOqi sends more than one channel
_RATE_BUFFERS = 9
_LONGEST_DELAY_SECONDS = 3.0


class Intake(object):
    def __init__(self):
        # type: () -> None
        self.shape = None  # type: tuple[int, int, int] | None  # channels, samples and rate
        self._converter = Converter()
        self._stamp = None  # type: float | None
        self._rates = collections.deque(maxlen=_RATE_BUFFERS)  # type: collections.deque[float]
        self._offsets = collections.deque(maxlen=100)  # type: collections.deque[float]

    def take(self, channels, pcm, stamp, arrived):
        # type: (int, bytes, Any, float) -> tuple[bytes, float]
        """The audio, and when it was taken: on a stuttering network, well before it arrived."""
        samples, taken = len(pcm) // (2 * channels), stamp[0] + stamp[1] / 1e6
        if self._stamp is not None and taken > self._stamp:
            self._rates.append(samples / (taken - self._stamp))
        else:
            self._offsets.clear()
        self._stamp = taken
        self._offsets.append(arrived - taken)
        shape = (channels, samples, self._rate(channels))
        if shape != self.shape and (self.shape is None or _differs(shape, self.shape)):
            log.info("Audio arrives in %d channel(s), %d samples a buffer, at %d Hz", *shape)
            self.shape = shape
        heard_at = max(taken + min(self._offsets), arrived - _LONGEST_DELAY_SECONDS)
        return self._converter.convert(pcm, channels, shape[2]), heard_at

    def _rate(self, channels):
        # type: (int) -> int
        """No buffer states its rate, but the robot's time stamps give it away."""
        if channels > 1 or len(self._rates) < _RATE_BUFFERS:
            return _ALL_CHANNELS_RATE if channels > 1 else RATE
        measured = percentile(self._rates, 50)
        return min(_RATES, key=lambda rate: abs(rate - measured))


def _differs(one, other):
    # type: (tuple[int, int, int], tuple[int, int, int]) -> bool
    """A robot's buffers may alternate by a sample."""
    return (one[0], one[2]) != (other[0], other[2]) or abs(one[1] - other[1]) > 2
