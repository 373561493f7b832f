"""The detector reads whatever must wait or was set aside, and a cry for help goes to the front."""

from functools import partial
from itertools import takewhile
from weakref import WeakKeyDictionary

from dialogue_server.conversation.care import SAFETY_OF
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.events import Down
from dialogue_server.conversation.turn_taking.barge_in import BargeIn
from dialogue_server.conversation.turn_taking.input_queue import InputQueue
from dialogue_server.conversation.turn_taking.pending_turn import Danger, PendingTurn
from dialogue_server.conversation.turn_taking.playback import Playbacks
from dialogue_server.conversation.turn_taking.task import Task
from model_kit.jobs import Job


class Screening:
    def __init__(
        self, engine: Engine, inputs: InputQueue, playbacks: Playbacks, barge_in: BargeIn
    ) -> None:
        self._engine, self._inputs, self._playbacks = engine, inputs, playbacks
        self._barge_in = barge_in
        self._words = WeakKeyDictionary[PendingTurn, str]()  # of those that have been read

    def next_task(self) -> Task | None:
        inputs, busy = self._inputs, self._playbacks.writing or self._playbacks.held
        if inputs.repeats and not self._has_unheard_speech():
            if not self._is_answering_alarm():
                inputs.set_aside += inputs.repeats
            inputs.repeats.clear()
        behind = list(inputs.waiting)[0 if busy else 1 :]
        unread = [turn for turn in behind if turn.danger is Danger.UNREAD and not turn.over]
        if not (turn := next(iter([*unread, *inputs.set_aside]), None)):
            return None
        if not unread:
            inputs.set_aside.popleft()
        turn.danger = Danger.NONE  # so that a failure to read it is not tried for ever
        before = self._said_before(turn) if unread else ""
        job = Job(partial(self._is_alarming, turn, before), self._engine.clock())
        return Task(job, partial(self._act, turn))

    def _said_before(self, turn: PendingTurn) -> str:
        """A disclosure may take two turns. One that has raised an alarm is not read again."""
        if earlier := list(takewhile(lambda other: other is not turn, self._inputs.waiting)):
            last = earlier[-1]
            return "" if last.danger is Danger.ALARMING else self._words.get(last, "")
        playback = self._playbacks.current
        answered = playback.reply.turn if playback else None
        return answered.heard if answered and not answered.safety else ""

    def _is_alarming(self, turn: PendingTurn, before: str) -> bool:
        said = turn.utterance
        assert said
        words = said.text or ""
        if not words and said.samples is not None:
            words = (
                f"{said.preface} {self._engine.listener.words(said.samples, turn.progress.notes)}"
            )
        self._words[turn] = words = words.strip()
        return bool(words) and self._engine.detector.concern(words, before) in SAFETY_OF

    def _act(self, turn: PendingTurn, alarming: bool) -> list[Down]:
        if not alarming:
            return []
        self._inputs.rush(turn)
        stands_before = self._playbacks.active and not self._is_answering_alarm()
        return self._barge_in.interrupt() if stands_before else []

    def _has_unheard_speech(self) -> bool:
        playback, pending = self._playbacks.current, self._inputs.pending()
        spoken = (t for t in pending if not t.utterance or t.utterance.samples is not None)
        unread = any(turn.danger is not Danger.NONE for turn in spoken)
        return unread or bool(playback and not playback.reply.turn)

    def _is_answering_alarm(self) -> bool:
        playback = self._playbacks.current
        return bool(playback and playback.reply.turn and playback.reply.turn.safety)
