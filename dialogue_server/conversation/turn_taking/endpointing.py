"""Turning a stream's audio into pending turns, and ending each when its silence is long enough."""

import math
from collections.abc import Callable

import numpy as np

from audio_affect.endpointing import (
    Endpointer,
    SpeechEnded,
    SpeechPaused,
    SpeechResumed,
    SpeechStarted,
)
from audio_affect.sound import RATE
from dialogue_server.conversation.turn_end import MOST_EXTRA_WAIT_MS
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.conversation.utterance import Utterance

# A long turn is heard in parts, cut at pauses, so that its end costs no more than a short one's.
_PART_SECONDS, _PARTING_MS = 6, 200
_STALL_SECONDS = 1.0  # audio that is this late is taken for silence


class Microphone:
    def __init__(self, silence_ms: int, max_seconds: float, clock: Callable[[], float]) -> None:
        self.endpointer = Endpointer(silence_ms + MOST_EXTRA_WAIT_MS, max_seconds)
        self.turn: PendingTurn | None = None  # that is being spoken
        self.speech_heard_at = -math.inf
        self._shortest_ms, self._clock = silence_ms, clock
        self._audio_at = self._silence_to = -math.inf

    def set_silence(self, silence_ms: int) -> None:
        self._shortest_ms = silence_ms
        self.endpointer.longest_silence_ms = silence_ms + MOST_EXTRA_WAIT_MS

    def take(self, pcm: bytes) -> tuple[int, list[PendingTurn]]:
        """How many turns began, and those that a long silence or the limit on length ended."""
        self._audio_at = self._silence_to = self._clock()
        return self._feed(pcm)

    def take_stall(self) -> list[PendingTurn]:
        now = self._clock()
        if not self.turn or now - self._audio_at < _STALL_SECONDS:
            return []
        seconds = min(now - self._silence_to, (self._shortest_ms + MOST_EXTRA_WAIT_MS) / 1000)
        self._silence_to = now
        return self._feed(bytes(2 * math.ceil(seconds * RATE)))[1]

    def take_finished(self) -> list[PendingTurn]:
        """The turn, once its first clause is ready and the person has been silent long enough."""
        turn = self.turn
        ready = turn and turn.head_start and turn.head_start.ready and not turn.over
        return [self.end()] if turn and ready and self.silent_for(self.wait_ms(turn)) else []

    def wait_ms(self, turn: PendingTurn) -> int:
        return self._shortest_ms + (turn.head_start.extra_wait_ms if turn.head_start else 0)

    def silent_for(self, milliseconds: int) -> bool:
        return self.endpointer.silence_ms >= milliseconds and not self.endpointer.stirring

    def end(self) -> PendingTurn:
        return self._close(self.endpointer.end().samples)

    def drop(self) -> None:
        if self.turn:
            self.end().discard_head_start()

    def _feed(self, pcm: bytes) -> tuple[int, list[PendingTurn]]:
        begun, ended, turn = 0, [], self.turn
        for change in self.endpointer.feed(pcm):
            if isinstance(change, SpeechStarted):
                begun, turn = begun + 1, PendingTurn()
                self.turn = turn
            assert turn
            match change:
                case SpeechPaused():
                    self._pause(turn, change.samples)
                case SpeechResumed():
                    self._go_on(turn, change.after_ms)
                case SpeechEnded():
                    turn.progress.open_ms = change.open_ms
                    ended.append(self._close(change.samples))
        if self.turn:
            self.turn.progress.open_ms = self.endpointer.open_ms
        if turn:
            self.speech_heard_at = self._clock()
        return begun, ended

    def _pause(self, turn: PendingTurn, samples: np.ndarray) -> None:
        utterance = Utterance(samples=samples, notes=turn.progress.notes)
        turn.pause(utterance, self._clock() - self.endpointer.silence_ms / 1000)

    def _go_on(self, turn: PendingTurn, after_ms: int) -> None:
        assert turn.utterance
        assert turn.utterance.samples is not None
        end, cuts = len(turn.utterance.samples), turn.progress.notes.cuts
        if after_ms >= _PARTING_MS and end - max(cuts, default=0) >= _PART_SECONDS * RATE:
            cuts.append(end)
        turn.go_on()

    def _close(self, samples: np.ndarray) -> PendingTurn:
        turn, self.turn = self.turn, None
        assert turn
        if not turn.utterance or turn.utterance.samples is not samples:
            self._pause(turn, samples)
        turn.end()
        return turn
