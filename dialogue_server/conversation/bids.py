"""The person's side of a stream: speech, from its first sound until it is taken as a turn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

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
from dialogue_server.conversation.delivery import Delivery
from dialogue_server.conversation.head_start import HeadStart
from dialogue_server.conversation.turn_end import MOST_EXTRA_WAIT_MS
from dialogue_server.conversation.utterance import Utterance

# A long turn is heard in parts, cut at pauses, so that its end costs no more than a short one's.
_PART_SECONDS, _PARTING_MS = 6, 200
_STALL_SECONDS = 1.0  # audio that is this late is taken for silence


@dataclass(eq=False)
class Bid:
    """A bid for the floor, spoken or typed."""

    utterance: Utterance | None = None  # None while the person is making sound
    last_sound_at: float = 0.0
    notes: Notes = field(default_factory=Notes)
    head_start: HeadStart | None = None
    open_ms: int = 0
    heard_to: int = 0  # samples, at the last hearing in mid-speech
    nodded_at: int = 0  # samples
    over: Delivery | None = None  # the reply that it talks over, until it is known to be a turn
    answer: Delivery | None = None
    unwanted: bool = False  # it is to be recorded, and not answered
    is_turn: bool = False
    may_hold: bool = True
    shown_thinking: bool = False


class Microphone:
    """Turns a stream's audio into bids."""

    def __init__(self, silence_ms: int, max_seconds: float, clock: Callable[[], float]) -> None:
        self.endpointer = Endpointer(silence_ms + MOST_EXTRA_WAIT_MS, max_seconds)
        self.bid: Bid | None = None
        self.speech_heard_at = -math.inf
        self._shortest_ms, self._clock = silence_ms, clock
        self._audio_at = self._silence_to = -math.inf

    def set_silence(self, silence_ms: int) -> None:
        self._shortest_ms = silence_ms
        self.endpointer.longest_silence_ms = silence_ms + MOST_EXTRA_WAIT_MS

    def take(self, pcm: bytes) -> tuple[int, list[Bid]]:
        """How many bids began, and those that a long silence or the limit on length ended."""
        self._audio_at = self._silence_to = self._clock()
        return self._feed(pcm)

    def take_stall(self) -> list[Bid]:
        now = self._clock()
        if not self.bid or now - self._audio_at < _STALL_SECONDS:
            return []
        seconds = min(now - self._silence_to, (self._shortest_ms + MOST_EXTRA_WAIT_MS) / 1000)
        self._silence_to = now
        return self._feed(bytes(2 * math.ceil(seconds * RATE)))[1]

    def wait_ms(self, bid: Bid) -> int:
        return self._shortest_ms + (bid.head_start.extra_wait_ms if bid.head_start else 0)

    def silent_for(self, milliseconds: int) -> bool:
        return self.endpointer.silence_ms >= milliseconds and not self.endpointer.stirring

    def end(self) -> Bid:
        return self._close(self.endpointer.end().samples)

    def _feed(self, pcm: bytes) -> tuple[int, list[Bid]]:
        begun, ended, bid = 0, [], self.bid
        for change in self.endpointer.feed(pcm):
            if isinstance(change, SpeechStarted):
                begun, bid = begun + 1, Bid()
                self.bid = bid
            assert bid
            match change:
                case SpeechPaused():
                    self._pause(bid, change.samples)
                case SpeechResumed():
                    self._go_on(bid, change.after_ms)
                case SpeechEnded():
                    bid.open_ms = change.open_ms
                    ended.append(self._close(change.samples))
        if self.bid:
            self.bid.open_ms = self.endpointer.open_ms
        if bid:
            self.speech_heard_at = self._clock()
        return begun, ended

    def _pause(self, bid: Bid, samples: np.ndarray) -> None:
        bid.utterance = Utterance(samples=samples, notes=bid.notes)
        bid.last_sound_at = self._clock() - self.endpointer.silence_ms / 1000

    def _go_on(self, bid: Bid, after_ms: int) -> None:
        assert bid.utterance
        assert bid.utterance.samples is not None
        end, cuts = len(bid.utterance.samples), bid.notes.cuts
        if after_ms >= _PARTING_MS and end - max(cuts, default=0) >= _PART_SECONDS * RATE:
            cuts.append(end)
        bid.utterance = bid.head_start = None

    def _close(self, samples: np.ndarray) -> Bid:
        bid, self.bid = self.bid, None
        assert bid
        if not bid.utterance or bid.utterance.samples is not samples:
            self._pause(bid, samples)
            bid.head_start = None
        return bid
