"""One turn, from utterance to record. Every route and the stream come through here."""

from collections.abc import Iterable, Iterator
from functools import partial

from audio_affect.estimator import usual_register
from audio_affect.features import Register
from audio_affect.sound import RATE
from dialogue_server.affect.estimates import Affect
from dialogue_server.affect.smoothing import smoothed
from dialogue_server.agent.agent import Script
from dialogue_server.agent.decoding import words_of
from dialogue_server.causality.explanation import Explanation
from dialogue_server.causality.finder import Finding
from dialogue_server.conversation.behaviour import behave, behaviour_for
from dialogue_server.conversation.check_in import check_in
from dialogue_server.conversation.conditions import EVERYTHING, acknowledgement
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import ConflictError, RefusedError
from dialogue_server.conversation.events import Down, Felt, Heard, Proposed, Say, TurnDone
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.safety.fixed_words import CAREFUL_TURNS, fixed_reply

_RECALLED_TURNS = 30  # so that a turn's work stops growing; no question in these is asked again


class NoSpeechError(RefusedError):
    def __init__(self) -> None:
        super().__init__("No speech was heard in the audio.")


class Reply:
    """A turn under way. Iterating does the work, a stage or a clause at a time."""

    def __init__(
        self, engine: Engine, session_id: str, utterance: Utterance, since: float | None = None
    ) -> None:
        """Its timings count from `since`, or from now."""
        self._engine, self._session_id = engine, session_id
        self._timings: dict[str, int] = {}
        self._started = engine.clock() if since is None else since
        self._unrecorded = self._run(utterance)
        self.clauses: list[str] = []
        self.turn: Turn | None = None  # set once there is something to record
        self.extra_wait_ms = 0  # for a person who seems not to have finished
        self.awaiting = False  # the operator's decision, without which it takes no further step
        self._explanation = Explanation()
        self._samples, self._decision, self._alarmed = utterance.samples, Line("", "agent"), False
        self._receipt, self._reported = utterance.receipt, False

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
        return None if self.awaiting else next(self._unrecorded, None)

    def decide(self, index: int, line: Line) -> bool:
        if not (self.awaiting and self.turn and self.turn.index == index):
            return False
        self._decision, self.awaiting = line, False
        return True

    def keep(self) -> None:
        self._record(interrupted=True, in_haste=True)

    def complete(self) -> Turn:
        while self.prepare():
            pass
        if self.awaiting:
            raise ConflictError("Replies here wait for an operator's approval: use the stream.")
        return self._record(interrupted=False).turn

    def cut_short(self, clauses_begun: int) -> TurnDone:
        """Write no more, and record only what the person heard."""
        self._unrecorded = iter(())
        del self.clauses[clauses_begun:]
        return self._record(interrupted=True)

    def mark(self, stage: str) -> None:
        self._timings.setdefault(stage, self._elapsed_ms())

    def _run(self, utterance: Utterance) -> Iterator[Down]:
        engine, agent = self._engine, self._engine.agent
        session = engine.records.load(self._session_id, _RECALLED_TURNS)
        condition = session.condition or EVERYTHING
        if utterance.line:
            yield from self._announce(session, utterance.line)
            return
        with_voice = condition.affect != "text"
        heard, voice, cadence = engine.hear(utterance, _usual_voice(session), with_voice)
        if not (heard := f"{utterance.preface} {heard}".strip()):
            raise NoSpeechError
        self.mark("heard")
        yield Heard(text=heard)

        if session.turns and goes_unanswered(session.turns[-1], heard):
            session.turns.pop()
        context, script = engine.context_of(session.id), script_of(session)
        reading = agent.read(context, script, heard)
        if cadence:
            self.extra_wait_ms = engine.judge.extra_wait_ms(heard, reading.closure, cadence)
        told = [turn for turn in session.turns if turn.heard]
        earlier = [turn.affect for turn in told]
        affect = smoothed(condition.sense(engine.fusion, reading.affect, voice), earlier)
        assert affect.fused
        since_crisis = _turns_since_crisis(told)
        before = told[-1].heard if told and since_crisis != 1 else ""
        concern = engine.detector.concern(heard, before)
        careful = concern == "crisis" or since_crisis is not None
        behaviour = behave("calm", 0.5) if concern else behaviour_for(affect.fused)
        behaviour = behaviour if condition.empathy else behave("attentive", 0)
        self.mark("affect")
        self.turn = turn = Turn(
            index=script.forgotten + len(script.exchanges) + 1,
            heard=heard,
            reply="",
            affect=affect,
            behaviour=condition.restrain(behave("gentle", 1.0) if careful else behaviour),
            safety="crisis" if concern == "crisis" else None,
            timings_ms={},
            speech_ms=None if self._samples is None else 1000 * len(self._samples) // RATE,
            condition=session.condition.name if session.condition else None,
        )
        yield Felt(affect=affect)

        finding = Finding()
        if condition.causes:
            finding = engine.finder.find(context, script, heard, affect.fused.emotion)
        clauses: Iterable[str] | None = fixed_reply(concern, since_crisis, engine.settings.helpline)
        if not (clauses or careful):
            clauses = (
                check_in(affect, earlier) if condition.empathy else acknowledgement(turn.index)
            )
        # Nothing may draw the reply back to the details of a crisis.
        steered = not (careful or clauses)
        guide = engine.reasoner.guide(finding) if engine.reasoner and steered else None
        turn.causes = finding.causes
        self._explanation.graphs = [clause.shown() for clause in finding.clauses]
        self.mark("causes")

        if utterance.answer:
            turn.author = utterance.answer.author
            yield from self._say(turn, utterance.answer.clauses())
            return
        if session.mode == "muted":
            return
        turn.author = "fixed" if clauses else "agent"
        if clauses is None:
            feeling = affect.fused
            emotion = "sad" if careful and feeling.valence < 0 else feeling.emotion
            allows = partial(engine.screen.allows, feeling=feeling, careful=careful)
            clauses = writer = agent.reply(context, script, reading, emotion, allows, guide)
        # The words for a crisis wait for nobody: the operator may have stepped away.
        if session.mode == "approval" and not turn.safety:
            turn.draft, self.awaiting = " ".join(clauses), True
            self.mark("proposed")
            yield Proposed(turn=turn.model_copy(update={"timings_ms": dict(self._timings)}))
            turn.author, clauses = self._decision.author, self._decision.clauses()
        for say in self._say(turn, clauses):
            yield say
            if guide and turn.author in ("agent", "approved"):
                self._explanation.steps = guide.steps(writer.tokens)

    def _announce(self, session: Session, line: Line) -> Iterator[Down]:
        self.turn = Turn(
            index=session.turns[-1].index + 1 if session.turns else 1,
            heard="",
            reply="",
            affect=Affect(),
            behaviour=(session.condition or EVERYTHING).restrain(behave("attentive", 0.5)),
            safety=None,
            timings_ms={},
            author=line.author,
            condition=session.condition.name if session.condition else None,
        )
        return self._say(self.turn, line.clauses())

    def _say(self, turn: Turn, clauses: Iterable[str]) -> Iterator[Say]:
        for number, clause in enumerate(clauses):
            self.mark("first_clause")
            self.clauses.append(clause)
            yield Say(turn=turn.index, clause=number, text=clause, behaviour=turn.behaviour)

    def _record(self, interrupted: bool, in_haste: bool = False) -> TurnDone:
        assert self.turn
        outcome = {
            "reply": " ".join(self.clauses),
            "interrupted": interrupted,
            "timings_ms": self._timings | {"total": self._elapsed_ms()},
            "author": self.turn.author if self.clauses else None,
            "setup": self._engine.setup,
        }
        turn = self.turn.model_copy(update=outcome)
        samples, records = None if in_haste else self._samples, self._engine.records
        try:
            records.save_turn(
                self._session_id, turn, self._explanation, in_haste, samples, self._receipt
            )
        finally:  # a full disk must not silence the alarm
            if turn.safety and not self._alarmed:
                self._alarmed = True
                self._engine.on_crisis(self._session_id, turn.index)
        if not (in_haste or self._reported):
            self._reported = True
            self._engine.on_turn(turn)
        return TurnDone(turn=turn)

    def _elapsed_ms(self) -> int:
        return round(1000 * (self._engine.clock() - self._started))


def goes_unanswered(last: Turn, heard: str) -> bool:
    """Words that got no reply and are said again, as after a dropped link, are one turn."""
    before, now = words_of(last.heard), words_of(heard)
    # The link may have dropped in mid-word.
    begins = len(before) > 2 and before[:-1] == now[: len(before) - 1] and len(now) > len(before)
    return last.interrupted and not last.reply and (before == now or (begins and not last.safety))


def _usual_voice(session: Session) -> Register | None:
    voices = [turn.affect.voice for turn in session.turns]
    return usual_register(
        [Register(v.pitch_hz, v.level_db) for v in voices if v and v.pitch_hz and v.level_db]
    )


def _turns_since_crisis(turns: list[Turn]) -> int | None:
    recent = reversed(turns[-CAREFUL_TURNS:])
    return next((ago for ago, turn in enumerate(recent, 1) if turn.safety), None)


def script_of(session: Session) -> Script:
    exchanges = [(turn.heard, turn.reply) for turn in session.turns]
    forgotten = session.turns[0].index - 1 if session.turns else 0
    return Script(session.robot_name, session.situation, exchanges, forgotten)


def read_ahead(engine: Engine, session_id: str) -> None:
    """Work for the pause after a turn, which shortens the next one."""
    script = script_of(engine.records.load(session_id, _RECALLED_TURNS))
    context = engine.context_of(session_id)
    engine.agent.read_ahead(context, script)
    engine.finder.read_ahead(context, script)


def listen_ahead(engine: Engine, session_id: str, so_far: Utterance) -> None:
    """Work for while the person talks. It changes only how soon the turn is answered."""
    assert so_far.samples is not None
    assert so_far.notes
    # The last word may be half said.
    words = engine.listener.words(so_far.samples, so_far.notes).rpartition(" ")[0]
    script = script_of(engine.records.load(session_id, _RECALLED_TURNS))
    engine.agent.read_ahead(engine.context_of(session_id), script, words)
