"""Judging each 20 ms of a live stream: is it a voice, and is the mouth open?"""

from collections import deque
from typing import NamedTuple

import numpy as np
import webrtcvad

from audio_affect.sound import RATE, from_pcm

FRAME_MS = 20
FRAME_BYTES = RATE * FRAME_MS // 1000 * 2

# webrtcvad calls a loud fan speech, so a frame must also stand out from the quietest recent one.
_RECENT_FRAMES = 150
_ABOVE_FLOOR = 2.0
_BELOW_PEAK = 0.02  # fainter than this is breath, or the room ringing
_OVER_BACKGROUND, _NEAR = 2.0, 4.5  # times its level: its peaks, and those of a near voice
# A hum leaves through the nose, which passes little above this pitch.
_NASAL_HERTZ = 600
_OPEN_FRACTION = 0.12  # of a frame's amplitude

_TAPER = np.hanning(FRAME_BYTES // 2)
_BRIGHT = np.fft.rfftfreq(len(_TAPER), 1 / RATE) >= _NASAL_HERTZ


class Frame(NamedTuple):
    pcm: bytes
    voiced: bool
    open: bool


class Voicing:
    def __init__(self) -> None:
        self._vad = webrtcvad.Vad(2)
        self._levels: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._voice_levels: deque[float] = deque([0.0], maxlen=_RECENT_FRAMES)
        self.background = 0.0  # the level of a distant voice

    def judge(self, pcm: bytes) -> Frame:
        samples = from_pcm(pcm)
        loudness = float(np.sqrt(samples @ samples / len(samples)))
        # Pure silence after sound is a muted microphone, and says nothing about the room.
        if loudness or not any(self._levels):
            self._levels.append(loudness)
        floor = min(self._levels)
        peak = max(self._voice_levels)
        background = _OVER_BACKGROUND * self.background * (peak > _NEAR * self.background)
        least = max(_ABOVE_FLOOR * floor, _BELOW_PEAK * peak, background)
        voiced = bool(self._vad.is_speech(pcm, RATE)) and loudness > least
        self._voice_levels.append(loudness * voiced)
        return Frame(pcm, voiced, voiced and _is_open(samples, loudness, floor))

    def forget_speaker(self) -> None:
        """The next may be far quieter."""
        self._voice_levels = deque([0.0], maxlen=_RECENT_FRAMES)


def _is_open(samples: np.ndarray, loudness: float, floor: float) -> bool:
    power = np.abs(np.fft.rfft(samples * _TAPER)) ** 2
    bright = loudness * np.sqrt(power[_BRIGHT].sum() / power.sum())
    return bool(bright > max(_OPEN_FRACTION * loudness, _ABOVE_FLOOR * floor))
