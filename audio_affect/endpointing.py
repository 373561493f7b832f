"""Finding where speech starts and ends in a live stream. Time is counted in samples."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import webrtcvad

from audio_affect.sound import RATE, from_pcm, level

_FRAME_MS = 20
_FRAME_BYTES = RATE * _FRAME_MS // 1000 * 2
_LEAD_IN_FRAMES = 20  # kept from before speech is certain, so that no first word is clipped
_ONSET_FRAMES = 5  # 100 ms: longer than a click, shorter than "no"
# webrtcvad calls a loud fan speech, so a frame must also stand out from the quietest recent one.
_FLOOR_FRAMES = 150
_ABOVE_FLOOR = 2.0


@dataclass(frozen=True)
class SpeechStarted:
    pass


@dataclass(frozen=True)
class SpeechEnded:
    samples: np.ndarray


class Endpointer:
    def __init__(self, silence_ms: int, max_seconds: float) -> None:
        self._silence_frames = silence_ms // _FRAME_MS
        self._max_frames = int(max_seconds * 1000 / _FRAME_MS)
        self._vad = webrtcvad.Vad(2)
        self._unframed = b""
        self._levels: deque[float] = deque(maxlen=_FLOOR_FRAMES)
        self._lead_in: deque[tuple[bytes, bool]] = deque(maxlen=_LEAD_IN_FRAMES)
        self._speech: list[bytes] = []
        self._quiet_frames = 0

    @property
    def in_speech(self) -> bool:
        return bool(self._speech)

    def feed(self, pcm: bytes) -> list[SpeechStarted | SpeechEnded]:
        """Take 16-bit PCM of any length, even half a sample."""
        pcm = self._unframed + pcm
        whole = len(pcm) - len(pcm) % _FRAME_BYTES
        self._unframed = pcm[whole:]
        frames = (pcm[start : start + _FRAME_BYTES] for start in range(0, whole, _FRAME_BYTES))
        return [event for frame in frames if (event := self._take(frame))]

    def _take(self, frame: bytes) -> SpeechStarted | SpeechEnded | None:
        voiced = self._is_voiced(frame)
        if not self._speech:
            self._lead_in.append((frame, voiced))
            if sum(was_voiced for _, was_voiced in self._lead_in) < _ONSET_FRAMES:
                return None
            self._speech = [earlier for earlier, _ in self._lead_in]
            self._lead_in.clear()
            self._quiet_frames = 0
            return SpeechStarted()
        self._speech.append(frame)
        self._quiet_frames = 0 if voiced else self._quiet_frames + 1
        if self._quiet_frames < self._silence_frames and len(self._speech) < self._max_frames:
            return None
        speech, self._speech = self._speech, []
        return SpeechEnded(from_pcm(b"".join(speech)))

    def _is_voiced(self, frame: bytes) -> bool:
        loudness = level(from_pcm(frame))
        # Pure silence after sound is a muted microphone, and says nothing about the room.
        if loudness or not any(self._levels):
            self._levels.append(loudness)
        is_speech: bool = self._vad.is_speech(frame, RATE)
        return is_speech and loudness > _ABOVE_FLOOR * min(self._levels)
