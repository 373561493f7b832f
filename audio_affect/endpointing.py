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
PAUSE_MS = 200  # longer than the gaps between words, and enough to hold a word's faint ending


@dataclass(frozen=True)
class SpeechStarted:
    pass


@dataclass(frozen=True)
class SpeechPaused:
    samples: np.ndarray


@dataclass(frozen=True)
class SpeechResumed:
    pass


@dataclass(frozen=True)
class SpeechEnded:
    samples: np.ndarray  # after a pause, that pause's own array


Change = SpeechStarted | SpeechPaused | SpeechResumed | SpeechEnded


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
        self._pause: SpeechPaused | None = None

    @property
    def in_speech(self) -> bool:
        return bool(self._speech)

    def feed(self, pcm: bytes) -> list[Change]:
        """Take 16-bit PCM of any length, even half a sample."""
        pcm = self._unframed + pcm
        whole = len(pcm) - len(pcm) % _FRAME_BYTES
        self._unframed = pcm[whole:]
        frames = (pcm[start : start + _FRAME_BYTES] for start in range(0, whole, _FRAME_BYTES))
        return [event for frame in frames if (event := self._take(frame))]

    def _take(self, frame: bytes) -> Change | None:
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
        pause = self._pause
        if voiced:
            self._pause = None
        if self._quiet_frames >= self._silence_frames or len(self._speech) >= self._max_frames:
            samples = self._pause.samples if self._pause else from_pcm(b"".join(self._speech))
            self._speech, self._pause = [], None
            return SpeechEnded(samples)
        if self._quiet_frames == PAUSE_MS // _FRAME_MS:
            self._pause = SpeechPaused(from_pcm(b"".join(self._speech)))
            return self._pause
        return SpeechResumed() if pause and voiced else None

    def _is_voiced(self, frame: bytes) -> bool:
        loudness = level(from_pcm(frame))
        # Pure silence after sound is a muted microphone, and says nothing about the room.
        if loudness or not any(self._levels):
            self._levels.append(loudness)
        is_speech: bool = self._vad.is_speech(frame, RATE)
        return is_speech and loudness > _ABOVE_FLOOR * min(self._levels)
