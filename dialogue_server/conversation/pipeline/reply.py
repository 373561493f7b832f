"""Running a turn's stages a step at a time, and storing the result. Every protocol comes here."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from audio_affect.sound import RATE
from dialogue_server.affect.estimates import Affect
from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.care import SAFETY_OF
from dialogue_server.conversation.directing.commands import take_effect
from dialogue_server.conversation.directing.direction import UNDIRECTED
from dialogue_server.conversation.directing.director import announcing, direct
from dialogue_server.conversation.directing.interlude import before
from dialogue_server.conversation.directing.pace import paced
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import ConflictError
from dialogue_server.conversation.events import Down, Express, Felt, Heard, Proposed, Say, TurnDone
from dialogue_server.conversation.pipeline.analyse import analyse, find_causes
from dialogue_server.conversation.pipeline.plan import Plan, plan_announcement, plan_turn
from dialogue_server.conversation.pipeline.respond import Response
from dialogue_server.conversation.pipeline.transcribe import Transcript, transcribe
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.tool_results import check_awaited
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.writers.briefing import Aside


class Reply:
    """A turn under way. Iterating does the work, a stage or a clause at a time."""

    def __init__(
        self, engine: Engine, session_id: str, utterance: Utterance, since: float | None = None
    ) -> None:
        """Its timings count from `since`, or from now."""
        self._engine, self._session_id, self._utterance = engine, session_id, utterance
        self._timings: dict[str, int] = {}
        self._started = engine.clock() if since is None else since
        self._events, self._stepping, self._cancelled = self._run(), threading.Lock(), False
        self.clauses: list[str] = []
        self.turn: Turn | None = None  # set once there is something to record
        self.extra_wait_ms = 0  # for a person who seems not to have finished
        self.awaiting = False  # the operator's decision, without which it takes no further step
        self._explanation, self._decision = Explanation(), Line("", "agent")
        self.tentative = False  # while it may yet be thrown away, and so raises no alarm
        self._is_told: Callable[[], bool] | None = None  # once the alarm is raised
        self._reported = self._was_whole = False
        self._direction = UNDIRECTED
        self._effects: list[Callable[[], None]] = []  # of a command, until they are done

    def __iter__(self) -> Iterator[Down]:
        while not isinstance(event := self.step()[0], TurnDone):
            yield event
        yield event

    def step(self) -> list[Down]:
        """A clause is stored before it is given, so that no crash loses what the robot said."""
        event = self.prepare()
        if isinstance(event, Say | Proposed):
            self.keep()
        return [event or self._record(interrupted=False)]

    def prepare(self) -> Down | None:
        """The next step, with nothing stored."""
        try:
            with self._stepping:
                return None if self.awaiting else next(self._events, None)
        finally:
            if self._cancelled:
                self.cancel()

    def cancel(self) -> None:
        """Close the writer: at once, or as soon as another thread's step is over."""
        self._cancelled = True
        if self._stepping.acquire(blocking=False):
            try:
                self._events.close()
            finally:
                self._stepping.release()

    def decide(self, index: int, line: Line) -> bool:
        if not (self.awaiting and self.turn and self.turn.index == index):
            return False
        self._decision, self.awaiting = line, False
        return True

    def keep(self) -> None:
        self._record(interrupted=True, durable=False)

    def complete(self) -> Turn:
        while self.prepare():
            pass
        if self.awaiting:
            raise ConflictError("Replies here wait for an operator's approval: use the stream.")
        return self._record(interrupted=False).turn

    def cut_short(self, clauses_begun: int) -> TurnDone:
        """Write no more, and record only what the person heard."""
        self.cancel()
        del self.clauses[clauses_begun:]
        return self._record(interrupted=True)

    def mark(self, stage: str) -> None:
        self._timings.setdefault(stage, self._elapsed_ms())

    def _run(self) -> Generator[Down, None, None]:
        engine, utterance = self._engine, self._utterance
        session = engine.load(self._session_id)
        if utterance.tools and session.persona:
            session.persona = session.persona.model_copy(update={"tools": utterance.tools})
        if utterance.line:
            plan = plan_announcement(utterance.line, session.switches)
            index = session.turns[-1].index + 1 if session.turns else 1
            self._direction = announcing(session, utterance.line)
            yield from self._say(self._begin(session, plan, index), plan.clauses or ())
            return

        check_awaited(utterance.results, session.turns)
        transcript = Transcript("")
        if utterance.is_the_persons:
            transcript = transcribe(engine, session, utterance)
            self.mark("heard")
        elif utterance.may_quote and engine.detector.concern(utterance.direction, "") in SAFETY_OF:
            transcript = Transcript(utterance.direction)
        if transcript.words:
            yield Heard(text=transcript.words)

        aside = Aside(utterance.direction, utterance.results)
        analysis = analyse(engine, session, transcript, aside, utterance.rejoins)
        self._direction = direction = direct(engine, session, analysis, utterance)
        aside = Aside(utterance.direction or direction.for_writer, utterance.results)
        analysis = replace(analysis, aside=aside)
        plan = plan_turn(
            analysis, session.switches, session.mode, engine.words, utterance.answer, direction
        )
        plan = replace(plan, may_call=plan.may_call and utterance.tools != ())
        self.extra_wait_ms = analysis.extra_wait_ms
        self.mark("affect")
        turn = self._begin(session, plan, analysis.index, analysis.heard, analysis.affect)
        turn.language, turn.misheard = transcript.language, transcript.misheard
        if not self.tentative:
            self._raise_alarm()
        yield Felt(affect=analysis.affect)

        finding = find_causes(engine, session, analysis)
        turn.causes = finding.causes
        self._explanation.graphs = [clause.shown() for clause in finding.clauses]
        self.mark("causes")

        response = Response(engine, session, analysis, finding, plan, self._reached_somebody)
        self._explanation.steps = response.report.steps
        with closing(response.clauses):
            otherwise = Line("", "fixed") if plan.then else utterance.otherwise
            clauses = before(self._credited(turn, response, otherwise), plan.then)
            yield from (self._propose if plan.needs_approval else self._say)(turn, clauses)
        if direction.gesture and not self.clauses:
            yield Express(behaviour=turn.behaviour)

    def _credited(self, turn: Turn, response: Response, otherwise: Line | None) -> Iterator[str]:
        planned = turn.author
        for clause in response.clauses:
            turn.writer = response.report.writer
            turn.memories = [*response.report.memories] or turn.memories
            if planned == "agent":
                turn.author = "agent" if turn.writer else "fixed"
            unwritten = planned == "agent" and not turn.writer  # so it is the filter's last resort
            yield from otherwise.clauses() if otherwise and unwritten else [clause]
        if response.report.calls:
            turn.tool_calls, turn.writer = response.report.calls, response.report.writer

    def _raise_alarm(self) -> None:
        if self.turn and self.turn.safety and not self._is_told:
            self._is_told = self._engine.on_alarm(
                self._session_id, self.turn.index, self.turn.safety
            )

    def _reached_somebody(self) -> bool:
        return bool(self._is_told and self._is_told())

    def _begin(
        self,
        session: Session,
        plan: Plan,
        index: int,
        heard: str = "",
        affect: Affect | None = None,
    ) -> Turn:
        samples = self._utterance.samples
        self.turn = Turn(
            index=index,
            heard=heard,
            reply="",
            affect=affect or Affect(),
            behaviour=paced(plan.behaviour, session, self._direction.asked_for),
            safety=plan.safety,
            timings_ms={},
            author=plan.author,
            speech_ms=None if samples is None else 1000 * len(samples) // RATE,
            condition=session.condition.name if session.condition else None,
            direction=self._utterance.direction or None,
            tool_calls=list(self._utterance.answer.calls) if self._utterance.answer else [],
            tool_results=list(self._utterance.results),
            setup=self._engine.setup_for(session) or self._engine.setup,
        )
        self._direction.record_in(self.turn)
        self._effects = [partial(take_effect, self._engine, session, self._direction)]
        return self.turn

    def _propose(self, turn: Turn, clauses: Iterable[str]) -> Iterator[Down]:
        turn.draft, self.awaiting = " ".join(clauses), True
        steps, self._explanation.steps = self._explanation.steps, []
        self.mark("proposed")
        yield Proposed(turn=turn.model_copy(update={"timings_ms": dict(self._timings)}))
        turn.author = self._decision.author
        if turn.author in ("agent", "approved"):
            self._explanation.steps = steps
        elif turn.author == "operator":  # who has said something else
            turn.farewell = None
        yield from self._say(turn, self._decision.clauses())

    def _say(self, turn: Turn, clauses: Iterable[str]) -> Iterator[Down]:
        for number, clause in enumerate(clauses):
            self.mark("first_clause")
            self.clauses.append(clause)
            yield Say(turn=turn.index, clause=number, text=clause, behaviour=turn.behaviour)

    def _record(self, interrupted: bool, durable: bool = True) -> TurnDone:
        assert self.turn
        engine, utterance = self._engine, self._utterance
        self._was_whole |= not interrupted
        calls = self.turn.tool_calls if self._was_whole else []  # the caller may have acted on them
        outcome = {
            "tool_calls": calls,
            "reply": " ".join(self.clauses),
            "interrupted": interrupted,
            "timings_ms": self._timings | {"total": self._elapsed_ms()},
            "author": self.turn.author if self.clauses or calls else None,
            "writer": self.turn.writer if self.clauses or calls or self.turn.draft else None,
        }
        turn = self.turn.model_copy(update=outcome)
        samples = utterance.samples if durable else None
        self._raise_alarm()  # first, so that it waits for no database
        while self._effects:
            self._effects.pop()()
        engine.records.save_turn(
            self._session_id, turn, self._explanation, durable, samples, utterance.receipt
        )
        if durable and not self._reported:
            self._reported = True
            engine.on_turn(turn)
        return TurnDone(turn=turn)

    def _elapsed_ms(self) -> int:
        return round(1000 * (self._engine.clock() - self._started))
