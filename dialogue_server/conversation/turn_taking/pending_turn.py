"""Something that the person says or types, from its first sound until it is answered."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Self

from audio_affect.listener import Notes
from dialogue_server.conversation.turn_taking.head_start import HeadStart
from dialogue_server.conversation.turn_taking.playback import Playback
from dialogue_server.conversation.utterance import Utterance


class Stage(Enum):
    SPEAKING = auto()  # there is no utterance yet
    PAUSED = auto()  # there is one, unless they go on; a head start may be under way
    ENDED = auto()  # waiting for its reply
    WITHDRAWN = auto()  # waiting to be recorded, with no reply
    ANSWERED = auto()  # its reply has begun


class Overlap(Enum):
    """How it stands to the robot's speech."""

    NONE = auto()
    UNDECIDED = auto()  # said over the robot, which it may silence meanwhile
    IGNORED = auto()  # so far an echo or a noise, which the robot talks through
    TURN = auto()  # the person's turn, whatever the robot is saying


class Danger(Enum):
    """What the detector made of it while it waited."""

    UNREAD = auto()
    NONE = auto()
    ALARMING = auto()


@dataclass
class Progress:
    """How far its sound has been dealt with."""

    notes: Notes = field(default_factory=Notes)
    open_ms: int = 0
    heard_to: int = 0  # samples, at the last hearing in mid-speech
    nodded_at: int = 0  # samples
    over_clause: int = 0  # the robot's, when this began
    shown_thinking: bool = False
    gap_ms: int = 0  # of audio, from the last turn's last sound to this one's first
    live: bool = False  # whether that gap's audio came steadily, and at its own pace
    misleading_ms: int = 0  # its longest pause that was taken for its end


class PendingTurn:
    """Only its own methods change its `stage` and its `overlap`."""

    def __init__(self) -> None:
        self.stage, self.overlap, self.progress = Stage.SPEAKING, Overlap.NONE, Progress()
        self.danger = Danger.UNREAD
        self.utterance: Utterance | None = None
        self.last_sound_at = 0.0
        self.head_start: HeadStart | None = None
        self.over: Playback | None = None  # while the overlap is UNDECIDED or IGNORED
        self.answer: Playback | None = None  # once it is ANSWERED
        self.follows: PendingTurn | None = None  # the microphone's last, while this may be its rest
        self.whole_utterance: Utterance | None = None  # that its reply is to, with any such start
        self.words_before = 0  # how many were heard in that start

    @classmethod
    def whole(cls, utterance: Utterance, at: float) -> Self:
        """One that was typed, or whose end the client has judged."""
        turn = cls()
        turn.progress.shown_thinking = True
        turn.pause(utterance, at)
        turn.end()
        return turn

    @property
    def heard(self) -> str:
        """Once it has been answered."""
        return self.answer.reply.turn.heard if self.answer and self.answer.reply.turn else ""

    def pause(self, utterance: Utterance, last_sound_at: float) -> None:
        self.discard_head_start()
        self.stage, self.utterance, self.last_sound_at = Stage.PAUSED, utterance, last_sound_at

    def go_on(self) -> None:
        self.discard_head_start()
        self.stage, self.utterance = Stage.SPEAKING, None

    def end(self) -> None:
        assert self.stage is Stage.PAUSED
        self.stage = Stage.ENDED

    def withdraw(self) -> None:
        if self.stage is Stage.ENDED:
            self.stage = Stage.WITHDRAWN

    def answer_with(self, playback: Playback) -> None:
        if self.stage is Stage.WITHDRAWN:
            playback.interrupt()
        self.stage, self.answer, self.follows = Stage.ANSWERED, playback, None

    def talk_over(self, playback: Playback) -> None:
        if self.overlap is not Overlap.TURN:
            self.over = playback
        if self.overlap is Overlap.NONE:
            self.overlap, self.progress.over_clause = Overlap.UNDECIDED, playback.clause_in_the_air

    def ignore_for_now(self) -> None:
        self.overlap = Overlap.IGNORED

    def confirm(self) -> None:
        self.overlap, self.over, self.progress.notes.expected = Overlap.TURN, None, ""

    def take_head_start(self) -> HeadStart | None:
        """The caller's from now on, if it came to anything."""
        begun, self.head_start = self.head_start, None
        return begun if begun and not begun.failed else None

    def discard_head_start(self) -> None:
        if begun := self.take_head_start():
            begun.reply.cancel()
