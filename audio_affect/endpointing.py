"""Finding where speech starts, pauses and ends in a live stream. Time is counted in samples."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from audio_affect.sound import from_pcm
from audio_affect.voicing import FRAME_BYTES, FRAME_MS, Frame, Voicing

_LEAD_IN_FRAMES = 20  # kept from before speech is certain, so that no first word is clipped
_ONSET_FRAMES = 5  # 100 ms: longer than a click, shorter than "no"
_RESUMING_FRAMES, _RESUMING_WINDOW = 3, 5  # a smack of the lips does not end a pause
PAUSE_MS = 100  # longer than most gaps between words, and enough to hold a word's faint ending


@dataclass(frozen=True)
class SpeechStarted:
    after_ms: int = 0  # of silence, since the last speech


@dataclass(frozen=True)
class SpeechPaused:
    samples: np.ndarray


@dataclass(frozen=True)
class SpeechResumed:
    after_ms: int


@dataclass(frozen=True)
class SpeechEnded:
    samples: np.ndarray  # after a pause, that pause's own array
    open_ms: int


Change = SpeechStarted | SpeechPaused | SpeechResumed | SpeechEnded


class Endpointer:
    """Speech ends after `silence_ms`, or sooner if the caller judges it over and calls `end`."""

    def __init__(self, silence_ms: int, max_seconds: float) -> None:
        self.longest_silence_ms = silence_ms
        self._max_frames = int(max_seconds * 1000 / FRAME_MS)
        self._voicing = Voicing()
        self._unframed = b""
        self._lead_in: deque[Frame] = deque(maxlen=_LEAD_IN_FRAMES)
        self._speech: list[bytes] = []
        self._pause: SpeechPaused | None = None
        self.silence_ms = 0  # since the last sound
        self._quiet_ms = 0  # the same, between turns
        self.open_ms = 0  # how much of this speech was made with an open mouth

    @property
    def length(self) -> int:
        return len(self._speech) * FRAME_BYTES // 2

    @property
    def stirring(self) -> bool:
        """Whether a pause has a sound in it just now, which may turn out to be a word."""
        return any(frame.voiced for frame in list(self._lead_in)[-2:])

    def talk_over(self, background_db: float | None) -> None:
        """A voice of that level, as from a television, will not keep a louder one's turn open."""
        self._voicing.background = 0 if background_db is None else 10 ** (background_db / 20)

    def samples(self) -> np.ndarray:
        return from_pcm(b"".join(self._speech))

    def feed(self, pcm: bytes) -> list[Change]:
        """Take 16-bit PCM of any length, even half a sample."""
        pcm = self._unframed + pcm
        whole = len(pcm) - len(pcm) % FRAME_BYTES
        self._unframed = pcm[whole:]
        frames = (pcm[start : start + FRAME_BYTES] for start in range(0, whole, FRAME_BYTES))
        return [event for frame in frames if (event := self._take(self._voicing.judge(frame)))]

    def end(self) -> SpeechEnded:
        ended = SpeechEnded(self._pause.samples if self._pause else self.samples(), self.open_ms)
        self._speech, self._pause, self._quiet_ms = [], None, self.silence_ms
        self._voicing.forget_speaker()
        return ended

    def _take(self, frame: Frame) -> Change | None:
        if not self._speech:
            return self._await_onset(frame)
        self._speech.append(frame.pcm)
        self.open_ms += FRAME_MS * frame.open
        self.silence_ms += FRAME_MS
        change = self._await_more(frame) if self._pause else self._await_pause(frame)
        full = len(self._speech) >= self._max_frames
        return self.end() if full or self.silence_ms >= self.longest_silence_ms else change

    def _await_onset(self, frame: Frame) -> Change | None:
        self._lead_in.append(frame)
        self._quiet_ms += FRAME_MS
        if sum(earlier.voiced for earlier in self._lead_in) < _ONSET_FRAMES:
            return None
        self._speech = [earlier.pcm for earlier in self._lead_in]
        self.open_ms = FRAME_MS * sum(earlier.open for earlier in self._lead_in)
        self.silence_ms = 0
        self._lead_in.clear()
        return SpeechStarted(max(self._quiet_ms - _ONSET_FRAMES * FRAME_MS, 0))

    def _await_pause(self, frame: Frame) -> Change | None:
        if frame.voiced:
            self.silence_ms = 0
        elif self.silence_ms >= PAUSE_MS:
            self._pause = SpeechPaused(self.samples())
        return self._pause

    def _await_more(self, frame: Frame) -> Change | None:
        self._lead_in.append(frame)
        latest = list(self._lead_in)[-_RESUMING_WINDOW:]
        if sum(earlier.voiced for earlier in latest) < _RESUMING_FRAMES:
            return None
        resumed = SpeechResumed(self.silence_ms - _RESUMING_FRAMES * FRAME_MS)
        self._pause, self.silence_ms = None, 0
        self._lead_in.clear()
        return resumed
