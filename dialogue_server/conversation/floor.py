"""Turn-taking on a live stream: whose turn it is, and how much of a reply was spoken."""

import math
from collections import deque

from audio_affect.endpointing import Endpointer, SpeechEnded, SpeechPaused, SpeechResumed
from audio_affect.sound import RATE
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import (
    Down,
    Error,
    Heard,
    Interrupt,
    Speaking,
    SpeechStarted,
    Stop,
    Text,
)
from dialogue_server.conversation.head_start import HeadStart
from dialogue_server.conversation.reply import NoSpeechError, Reply
from dialogue_server.conversation.utterance import Utterance, checked_text

MAX_WAITING = 8
# A robot's own recogniser reports this soon after speech that the audio has already brought.
_SAME_SPEECH_SECONDS = 2.0
# A head start hears the turn from its beginning, so in a long one each pause would waste more.
HEAD_START_SECONDS = 12


class Floor:
    """`receive` is quick. While `busy`, call `advance`, which runs the models. One at a time.

    While not `busy`, advancing any `head_start` shortens the turn that may follow.
    """

    def __init__(self, engine: Engine, session_id: str) -> None:
        self._engine, self._session_id = engine, session_id
        self._endpointer = Endpointer(engine.settings.silence_ms, engine.settings.max_seconds)
        self._speech_heard_at = -math.inf
        self._waiting: deque[Utterance] = deque()
        self._reply: Reply | None = None
        self.head_start: HeadStart | None = None
        self._interrupted = False
        self._reports_speaking = False
        self._clauses_begun = self._clauses_finished = 0

    @property
    def mid_turn(self) -> bool:
        return self._reply is not None and (self._interrupted or not self._reply.done)

    @property
    def busy(self) -> bool:
        return self.mid_turn or bool(self._waiting)

    def receive(self, message: bytes | Text | Speaking | Interrupt) -> list[Down]:
        try:
            match message:
                case bytes():
                    return self._take_audio(message)
                case Text():
                    self._take_text(message)
                case Speaking():
                    self._take_progress(message)
                case Interrupt():
                    self.interrupt()
                    return [Stop()]
        except RefusedError as refusal:
            return [Error(detail=str(refusal))]
        return []

    def interrupt(self) -> None:
        reply = self._reply
        if reply and (not reply.done or self._spoken(self._clauses_finished) < len(reply.clauses)):
            self._interrupted = True

    def advance(self) -> list[Down]:
        # Any step but its own changes the history that a head start was written to.
        head_start, self.head_start = self.head_start, None
        if not self.mid_turn:
            utterance = self._waiting.popleft()
            begun_reply = head_start.reply_to(utterance) if head_start else None
            self._reply = begun_reply or Reply(self._engine, self._session_id, utterance)
            self._clauses_begun = self._clauses_finished = 0
            if head_start and begun_reply and head_start.held:
                return head_start.held
        reply = self._reply
        assert reply
        try:
            # An interruption waits for the reading, so that what the person said is on record.
            if self._interrupted and reply.turn:
                begun = self._spoken(self._clauses_begun)
                self._reply, self._interrupted = None, False
                return [reply.cut_short(begun)]
            return [next(iter(reply))]
        except Exception as failure:
            self._reply, self._interrupted = None, False
            if isinstance(failure, NoSpeechError):  # a cough or a door, and no fault
                return [Heard(text="")]
            raise

    def _spoken(self, reported: int) -> int:
        assert self._reply
        return reported if self._reports_speaking else len(self._reply.clauses)

    def _take_audio(self, pcm: bytes) -> list[Down]:
        events: list[Down] = []
        changes = self._endpointer.feed(pcm)
        if changes or self._endpointer.in_speech:
            self._speech_heard_at = self._engine.clock()
        for change in changes:
            match change:
                case SpeechEnded():
                    self._queue(Utterance(samples=change.samples))
                case SpeechPaused():
                    if len(change.samples) <= HEAD_START_SECONDS * RATE:
                        self._begin_head_start(Utterance(samples=change.samples))
                case SpeechResumed():
                    self.head_start = None
                case _:
                    events.append(SpeechStarted())
        return events

    def _begin_head_start(self, utterance: Utterance) -> None:
        if not self.busy:
            self.head_start = HeadStart(Reply(self._engine, self._session_id, utterance), utterance)

    def _take_text(self, message: Text) -> None:
        text = checked_text(message.text, self._engine.settings.max_characters)
        since_speech = self._engine.clock() - self._speech_heard_at
        if message.source == "typed" or since_speech > _SAME_SPEECH_SECONDS:
            self._queue(Utterance(text=text))

    def _take_progress(self, message: Speaking) -> None:
        self._reports_speaking = True
        turn = self._reply.turn if self._reply else None
        if turn and message.turn in (None, turn.index):
            self._clauses_begun = max(self._clauses_begun, message.clause + 1)
            if message.state == "finished":
                self._clauses_finished = max(self._clauses_finished, message.clause + 1)

    def _queue(self, utterance: Utterance) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise RefusedError(f"{MAX_WAITING} turns are already waiting: wait for a `turn`.")
        self._waiting.append(utterance)
