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
from audio_affect.listener import Notes
from audio_affect.sound import RATE
from audio_affect.speaker import KnownVoice, loudness_db
from dialogue_server.conversation.turn_end import MOST_EXTRA_WAIT_MS
from dialogue_server.conversation.turn_taking.pauses import Pauses
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.conversation.utterance import Utterance

# A long turn is heard in parts, cut at pauses, so that its end costs no more than a short one's.
PART_SECONDS, _PARTING_MS = 6, 200
_STALL_SECONDS = 1.0  # audio that is this late is taken for silence
_JITTER_SECONDS = 0.5  # by which live audio may be late or early
# So that a quiet newcomer is not shut out for good, nor a soft voice cut when the room is quiet.
_VOICE_KEPT_SECONDS, _BACKGROUND_KEPT_SECONDS = 300, 30


class Microphone:
    def __init__(self, silence_ms: int, max_seconds: float, clock: Callable[[], float]) -> None:
        self.endpointer = Endpointer(silence_ms + MOST_EXTRA_WAIT_MS, max_seconds)
        self.turn: PendingTurn | None = None  # that is being spoken
        self.speech_heard_at = -math.inf
        self._shortest_ms, self._clock = silence_ms, clock
        self._audio_at = self._silence_to = self._answered_at = self._overheard_at = -math.inf
        self._last: PendingTurn | None = None
        self._names: tuple[str, ...] = ()
        self._live, self._ahead_seconds = False, 0.0  # the audio, since the last turn ended
        self._pauses, self.voice = Pauses(), KnownVoice()

    def set_silence(self, silence_ms: int) -> None:
        self._shortest_ms = silence_ms
        self.endpointer.longest_silence_ms = silence_ms + MOST_EXTRA_WAIT_MS

    def take(self, pcm: bytes) -> tuple[int, list[PendingTurn]]:
        """How many turns began, and those that a long silence or the limit on length ended."""
        now = self._clock()
        self._ahead_seconds += len(pcm) / 2 / RATE - (now - self._audio_at)
        self._live &= max(now - self._audio_at, self._ahead_seconds) <= _JITTER_SECONDS
        self._audio_at = self._silence_to = now
        if now - self._answered_at > _VOICE_KEPT_SECONDS:
            self.voice.forget()
        elif now - self._overheard_at > _BACKGROUND_KEPT_SECONDS:
            self.voice.forget_background()
        self.endpointer.talk_over(self.voice.background_db)
        return self._feed(pcm)

    def learn_from(self, turn: PendingTurn) -> None:
        """Once it has been heard, and given a reply or none."""
        said = turn.whole_utterance or turn.utterance
        if not said or not (notes := said.notes) or notes.known is not self.voice:
            return
        if notes.distant_db is not None:
            self.voice.overhear(notes.distant_db)
            self._overheard_at = self._clock()
        if not turn.heard:
            return
        progress, self._names = turn.progress, notes.names
        was_cut = said.rejoins is not None
        self._pauses.note(max(progress.misleading_ms, progress.gap_ms * was_cut), was_cut)
        if notes.voiceprint:
            self.voice.learn(notes.voiceprint)
            self._answered_at = self._clock()

    @property
    def is_faint(self) -> bool:
        """Whether what is being said is far below the person's level."""
        known = self.voice.level_db is not None
        return known and self.voice.is_faint(loudness_db(self.endpointer.samples()[-RATE:]))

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
        return max(self._judged_ms(turn), self._pauses.wait_ms)

    def silent_for(self, milliseconds: int) -> bool:
        return self.endpointer.silence_ms >= milliseconds and not self.endpointer.stirring

    def end(self) -> PendingTurn:
        return self._close(self.endpointer.end().samples)

    def drop(self) -> None:
        if self.turn:
            self.end().discard_head_start()

    def _judged_ms(self, turn: PendingTurn) -> int:
        return self._shortest_ms + (turn.head_start.extra_wait_ms if turn.head_start else 0)

    def _begin(self, after_ms: int) -> PendingTurn:
        self.turn = turn = PendingTurn()
        turn.follows, turn.progress.notes = self._last, Notes(names=self._names, known=self.voice)
        turn.progress.gap_ms, turn.progress.live = after_ms, self._live
        return turn

    def _feed(self, pcm: bytes) -> tuple[int, list[PendingTurn]]:
        begun, ended, turn = 0, [], self.turn
        for change in self.endpointer.feed(pcm):
            if isinstance(change, SpeechStarted):
                begun, turn = begun + 1, self._begin(change.after_ms)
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
        if after_ms >= _PARTING_MS and end - max(cuts, default=0) >= PART_SECONDS * RATE:
            cuts.append(end)
        if turn.head_start and turn.head_start.reply.turn and after_ms >= self._judged_ms(turn):
            turn.progress.misleading_ms = max(turn.progress.misleading_ms, after_ms)
        turn.go_on()

    def _close(self, samples: np.ndarray) -> PendingTurn:
        turn, self.turn = self.turn, None
        assert turn
        if not turn.utterance or turn.utterance.samples is not samples:
            self._pause(turn, samples)
        turn.end()
        self._last, self._live, self._ahead_seconds = turn, True, 0
        return turn
