"""Connecting the parts of turn-taking, and choosing the next job for the models."""

from collections.abc import Callable
from typing import Any

from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.events import (
    Down,
    Heard,
    Interrupt,
    Speaking,
    SpeechStarted,
    Text,
)
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.turn_taking import rejoining
from dialogue_server.conversation.turn_taking.barge_in import BargeIn
from dialogue_server.conversation.turn_taking.cues import nod, thinking
from dialogue_server.conversation.turn_taking.endpointing import Microphone
from dialogue_server.conversation.turn_taking.head_start import HeadStart
from dialogue_server.conversation.turn_taking.idle import IdleWork
from dialogue_server.conversation.turn_taking.input_queue import InputQueue
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn, Stage
from dialogue_server.conversation.turn_taking.playback import Playbacks
from dialogue_server.conversation.turn_taking.screening import Screening
from dialogue_server.conversation.turn_taking.task import Task
from dialogue_server.conversation.utterance import Line, Utterance
from model_kit.jobs import AbandonedError, Job


class TurnManager:
    """Call it from one thread. Every method is quick: the models run in the jobs that it gives.

    Take one job at a time from `next_job`, run it anywhere, and bring its outcome to `finish`.
    Call `tick` a few times a second.
    """

    def __init__(
        self, engine: Engine, session_id: str, silence_ms: int | None = None, reports: bool = False
    ) -> None:
        self._engine, self._session_id, self._clock = engine, session_id, engine.clock
        settings, clock = engine.settings, engine.clock
        self.microphone = Microphone(silence_ms or settings.silence_ms, settings.max_seconds, clock)
        self._inputs = InputQueue(self.microphone, settings.max_characters, clock)
        self._playbacks = Playbacks(clock, reports)
        self._barge_in = BargeIn(engine, self._inputs, self._playbacks)
        self._screening = Screening(engine, self._inputs, self._playbacks, self._barge_in)
        self._idle = IdleWork(engine, session_id, self._inputs, lambda: not self._left)
        self._answered = self._learned_from = PendingTurn()
        self._task: Task | None = None
        self._left = False

    @property
    def engaged(self) -> bool:
        """Whether it has work in hand that another client's turn would make stale."""
        begun = any(turn.head_start for turn in self.pending())
        return bool(self._task) or begun or self._playbacks.writing

    @property
    def at_rest(self) -> bool:
        """Nobody is talking, and nothing waits to be answered."""
        return not (self.engaged or self.pending() or self._playbacks.active)

    def pending(self) -> list[PendingTurn]:
        return self._inputs.pending()

    def receive(self, message: bytes | Text | Speaking | Interrupt) -> list[Down]:
        events: list[Down] = []
        match message:
            case bytes():
                earlier = self.microphone.turn
                begun, ended = self.microphone.take(message)
                for turn in [*ended, self.microphone.turn]:
                    if turn and turn is not earlier:
                        self._place(turn)
                events = [SpeechStarted() for _ in range(begun)] + self._inputs.add(ended)
            case Text():
                events = self._inputs.add_text(message)
            case Speaking():
                self._playbacks.report(message)
            case Interrupt():
                events = self._barge_in.interrupt()
        return events + self._review()

    def tick(self) -> list[Down]:
        return self._inputs.add(self.microphone.take_stall()) + self._review()

    def announce(self, line: Line) -> list[Down]:
        """Have the robot speak unprompted, after any reply that is being written."""
        return self.submit(PendingTurn.whole(Utterance(line=line), self._clock()))

    def submit(self, turn: PendingTurn) -> list[Down]:
        return self._inputs.add([turn])

    def cut(self, turn: PendingTurn, clauses: int) -> list[Down]:
        """Give up the reply to that turn, of which so many `clauses` were heard."""
        turn.withdraw()
        if not (playback := turn.answer) or playback.failure:
            return []
        self._playbacks.cut(playback, clauses)
        return self.receive(Interrupt()) if playback is self._playbacks.current else []

    def decide(self, index: int, line: Line) -> bool:
        """Settle the reply proposed for that turn. False if it no longer waits."""
        playback = self._playbacks.current
        return bool(playback and not playback.interrupted and playback.reply.decide(index, line))

    def reconsider(self) -> list[Down]:
        """The conversation's mode or condition has changed, so no head start holds."""
        self._change_history()
        return self._review()

    def leave(self) -> None:
        """The client has gone. Whole turns of the person's are still recorded, unanswered."""
        self._left = True
        self._inputs.set_unfinished_aside()
        self.receive(Interrupt())

    def next_job(self) -> Job[Any] | None:
        assert not self._task
        self._task = self._screening.next_task() or self._for_reply() or self._for_next_turn()
        if not (self._left or self.engaged):
            self._task = self._idle.next_task()
        return self._task.job if self._task else None

    def finish(self, outcome: Callable[[], Any]) -> list[Down]:
        """`outcome` gives the job's result, or raises what it raised."""
        task, self._task = self._task, None
        assert task
        try:
            events = task.then(outcome())
        except AbandonedError:
            events = []
        except Exception as failure:
            if task.of_reply:
                self._playbacks.fail(failure)
            if not isinstance(failure, NoSpeechError):  # a cough or a door, and no fault
                raise
            events = [Heard(text="")]
        return events + self._review()

    def _place(self, turn: PendingTurn) -> None:
        """A sound that may be the rest of the last turn is judged as any over the robot is."""
        last, limit = self._answered, self._engine.settings.max_seconds
        if last.answer and rejoining.resumes(turn, last, self._clock(), limit):
            turn.talk_over(last.answer)
        else:
            turn.follows = None

    def _review(self) -> list[Down]:
        """Whatever follows from the state of things, however that came about."""
        last = self._answered
        was_heard = last.answer and (last.answer.reply.turn or last.answer.failure)
        if was_heard and last is not self._learned_from:
            self._learned_from = last
            self.microphone.learn_from(last)
        microphone, playback = self.microphone, self._playbacks.active
        events = self._barge_in.review() + self._inputs.add(microphone.take_finished())
        unanswered = [self._answered] if playback and not playback.sent else []
        events += nod(microphone) + thinking(unanswered + self.pending(), microphone, self._clock())
        if task := self._task:
            task.job.abandoned |= not task.wanted()
            turn = microphone.turn
            unheard = turn and (turn.over or (turn.stage is Stage.PAUSED and not turn.head_start))
            if self._inputs.waiting or unheard:
                task.job.due = min(task.job.due, self._clock())  # it stands in their way
        return events

    def _for_reply(self) -> Task | None:
        if overstated := self._playbacks.next_to_correct():
            self._change_history()
            job = Job(overstated.correction(), self._clock(), runs_models=False)
            return Task(job, lambda done: [done])
        if task := self._barge_in.next_task():
            return task
        playback = self._playbacks.current
        if not playback or not playback.writing or playback.held or playback.reply.awaiting:
            return None
        self._change_history()
        due = playback.next_clause_due if playback.sent else self._answered.last_sound_at
        return Task(
            Job(playback.reply.step, due),
            playback.send,
            lambda: not (playback.interrupted and playback.reply.turn),
            of_reply=True,
        )

    def _for_next_turn(self) -> Task | None:
        if self._playbacks.writing or self._playbacks.held:
            return None
        if self._inputs.waiting:
            return self._answer(self._inputs.waiting.popleft())
        turn = self.microphone.turn
        if not turn or turn.stage is not Stage.PAUSED or turn.over:
            return None
        turn.head_start = begun = turn.head_start or HeadStart(self._reply_to(turn))
        if begun.ready:
            return None
        job = Job(begun.advance, turn.last_sound_at + self.microphone.wait_ms(turn) / 1000)
        return Task(job, wanted=lambda: turn.head_start is begun and not self._left)

    def _answer(self, turn: PendingTurn) -> Task | None:
        begun = turn.take_head_start()
        reply = begun.reply if begun else self._reply_to(turn)
        reply.mark("ended")
        self._change_history()
        self._answered, playback = turn, self._playbacks.begin(reply)
        turn.answer_with(playback)
        if self._left:
            playback.interrupt()
        if not begun:
            return self._for_reply()
        job = Job(begun.hand_over, self._clock(), runs_models=False)
        return Task(job, playback.send, of_reply=True)

    def _reply_to(self, turn: PendingTurn) -> Reply:
        said, last = turn.utterance, self._answered
        assert said
        if turn.follows is last and last.whole_utterance and (index := rejoining.replaces(last)):
            said = rejoining.joined(last.whole_utterance, said, index)
            turn.words_before = len(last.heard.split())
        turn.whole_utterance = said
        return Reply(self._engine, self._session_id, said, turn.last_sound_at)

    def _change_history(self) -> None:
        self._idle.behind = True
        for turn in self.pending():
            turn.discard_head_start()
