"""What the microphones hear: the fans, the person, and the robot itself. Time is an argument."""

import threading
from dataclasses import dataclass

import numpy as np

RATE = 16_000
_AUDIBLE = 0.02  # of the loudest sample
_REVERBERANT_FRACTION = 0.5  # of the direct sound's amplitude
_LOUDSPEAKER_DELAY_SECONDS = 0.03


@dataclass(eq=False)
class Sound:
    start: int  # in samples
    samples: np.ndarray


def sounding(samples: np.ndarray) -> tuple[float, float]:
    """When the first and the last sound come, in seconds."""
    loud = np.flatnonzero(np.abs(samples) > _AUDIBLE * np.abs(samples).max(initial=0))
    return (loud[0] / RATE, (loud[-1] + 1) / RATE) if len(loud) else (0.0, 0.0)


def hum(seconds: float = 0.55) -> np.ndarray:
    """ "Mm-hm", which the synthesiser would spell out: two notes through the nose."""
    moments = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(170 + 50 * moments / seconds) / RATE
    tone = sum(np.sin(n * phase) / n**2.5 for n in range(1, 12))
    return np.asarray(0.25 * tone * np.abs(np.sin(2 * np.pi * moments / seconds)) ** 0.5)


class Room:
    def __init__(self, fans: float, echo: float, echo_tail: float) -> None:
        self.fans, self.echo = fans, echo
        self._lock = threading.Lock()
        self._sounds: list[Sound] = []
        self._rng = np.random.default_rng(0)
        length = int(echo_tail * RATE) + 1
        tail = self._rng.normal(size=length) * np.logspace(0, -3, length)
        self._response = _REVERBERANT_FRACTION * tail / np.linalg.norm(tail)
        self._response[0] = 1
        self._response /= np.linalg.norm(self._response)

    def play(self, samples: np.ndarray, now: float) -> Sound:
        sound = Sound(int(now * RATE), samples)
        with self._lock:
            self._sounds.append(sound)
        return sound

    def play_robot(self, voice: np.ndarray, now: float) -> Sound:
        return self.play(self._echo_of(voice), now + _LOUDSPEAKER_DELAY_SECONDS)

    def cut_robot(self, sound: Sound, voice: np.ndarray, now: float) -> None:
        """What it has said so far still dies away."""
        length = int((now + _LOUDSPEAKER_DELAY_SECONDS) * RATE) - sound.start
        sound.samples = self._echo_of(voice[: max(length, 1)])

    def take(self, start: int, length: int) -> np.ndarray:
        """Those samples of the room's sound. Earlier ones cannot be had again."""
        hiss = self._rng.normal(size=length + 7)
        whine = np.sin(2 * np.pi * 310 * (start + np.arange(length)) / RATE)
        mix = self.fans * (0.95 * np.convolve(hiss, np.full(8, 8**-0.5), "valid") + 0.44 * whine)
        with self._lock:
            self._sounds = [s for s in self._sounds if s.start + len(s.samples) > start]
            for sound in self._sounds:
                offset = min(max(sound.start - start, 0), length)
                piece = sound.samples[max(start - sound.start, 0) :][: length - offset]
                mix[offset : offset + len(piece)] += piece
        return np.asarray(mix)

    def _echo_of(self, voice: np.ndarray) -> np.ndarray:
        length = len(voice) + len(self._response)
        size = 1 << length.bit_length()
        spectrum = np.fft.rfft(voice, size) * np.fft.rfft(self._response, size)
        return self.echo * np.fft.irfft(spectrum)[:length]
