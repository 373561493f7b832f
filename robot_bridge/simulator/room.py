"""What the microphones hear: the fans, the person, and the robot itself."""

import threading
import time
from collections.abc import Callable

import numpy as np

from audio_affect.sound import RATE
from robot_bridge.simulator.journal import record

BUFFER = 1365  # samples, as measured on a NAO
_FAN_LEVEL = 0.004
_ECHO_TAIL_SECONDS = 0.2


class Room:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._person = np.zeros(0, np.float32)
        self._on_finished: Callable[[], None] = lambda: None
        # There is no synthesiser here, so the robot's voice is played by the last one heard:
        # real speech, which a bridge without an echo gate would answer.
        self._echo = np.zeros(BUFFER, np.float32)
        self._robot_heard_until = 0.0
        self._rng = np.random.default_rng(0)

    def play(self, samples: np.ndarray, on_finished: Callable[[], None]) -> None:
        sounding = np.flatnonzero(np.abs(samples) > 0.02 * np.abs(samples).max(initial=0))
        with self._lock:
            self._person = samples[: sounding[-1] + 1] if len(sounding) else np.zeros(1, np.float32)
            self._echo = np.pad(self._person, (0, BUFFER))
            self._on_finished = on_finished

    def set_robot_speaking(self, speaking: bool) -> None:
        self._robot_heard_until = time.monotonic() + (np.inf if speaking else _ECHO_TAIL_SECONDS)

    def last_buffer(self, now: float) -> np.ndarray:
        """The sound of the buffer that ends at `now`."""
        hiss = self._rng.normal(size=BUFFER + 7)
        sound = _FAN_LEVEL * np.convolve(hiss, np.full(8, 8**-0.5), "valid")
        with self._lock:
            piece, self._person = self._person[:BUFFER], self._person[BUFFER:]
            sound[: len(piece)] += piece
            if len(piece) and not len(self._person):
                record("last_sound", time=now - (BUFFER - len(piece)) / RATE)
                self._on_finished()
            if now < self._robot_heard_until:
                sound += self._echo[:BUFFER]
                self._echo = np.roll(self._echo, -BUFFER)
        return sound
