"""One turn, from utterance to record. Every route and the stream come through here."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from audio_affect.estimator import usual_register
from audio_affect.features import Register
from dialogue_server.affect.smoothing import smoothed
from dialogue_server.agent.agent import Script
from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.behaviour import behave, behaviour_for
from dialogue_server.conversation.check_in import check_in
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down, Felt, Heard, Say, TurnDone
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.safety.fixed_words import CAREFUL_TURNS, fixed_reply

_RECALLED_TURNS = 30  # so that a turn's work stops growing; no question in these is asked again


class NoSpeechError(RefusedError):
    def __init__(self) -> None:
        super().__init__("No speech was heard in the audio.")


class Reply:
    """A turn under way. Iterating does the work, a stage or a clause at a time."""

    def __init__(self, engine: Engine, session_id: str, utterance: Utterance) -> None:
        self._engine, self._session_id = engine, session_id
        self._timings: dict[str, int] = {}
        self._started = engine.clock()
        self._unrecorded = self._run(utterance)
        self._steps: Iterator[Down] = chain(self._unrecorded, self._finish())
        self.clauses: list[str] = []
        self.turn: Turn | None = None  # set once there is something to record
        self.done = False
        self._explanation = Explanation()

    def __iter__(self) -> Iterator[Down]:
        return self._steps

    def prepare(self) -> Down | None:
        """The next step, unless that would store the turn."""
        return next(self._unrecorded, None)

    def complete(self) -> Turn:
        *_, last = self
        assert isinstance(last, TurnDone)
        return last.turn

    def cut_short(self, clauses_begun: int) -> TurnDone:
        """Write no more, and record only what the person heard."""
        assert self.turn
        self._steps = iter(())
        del self.clauses[clauses_begun:]
        return self._record(self.turn, interrupted=True)

    def _run(self, utterance: Utterance) -> Iterator[Down]:
        engine, agent = self._engine, self._engine.agent
        session = engine.records.load(self._session_id, _RECALLED_TURNS)
        heard, voice = engine.hear(utterance, _usual_voice(session))
        if not heard:
            raise NoSpeechError
        self._mark("heard")
        yield Heard(text=heard)

        context, script = engine.context_of(session.id), script_of(session)
        reading = agent.read(context, script, heard)
        earlier = [turn.affect for turn in session.turns]
        affect = smoothed(engine.fusion.fuse(reading.affect, voice), earlier)
        assert affect.fused
        since_crisis = _turns_since_crisis(session)
        before = session.turns[-1].heard if session.turns and since_crisis != 1 else ""
        concern = engine.detector.concern(heard, before)
        careful = concern == "crisis" or since_crisis is not None
        behaviour = behave("calm", 0.5) if concern else behaviour_for(affect.fused)
        self._mark("affect")
        self.turn = turn = Turn(
            index=script.forgotten + len(script.exchanges) + 1,
            heard=heard,
            reply="",
            affect=affect,
            behaviour=behave("gentle", 1.0) if careful else behaviour,
            safety="crisis" if concern == "crisis" else None,
            timings_ms={},
        )
        yield Felt(affect=affect)

        finding = engine.finder.find(context, script, heard, affect.fused.emotion)
        clauses: Iterable[str] | None = fixed_reply(concern, since_crisis, engine.settings.helpline)
        clauses = clauses or (None if careful else check_in(affect, earlier))
        # Nothing may draw the reply back to the details of a crisis.
        steered = not (careful or clauses)
        guide = engine.reasoner.guide(finding) if engine.reasoner and steered else None
        turn.causes = finding.causes
        self._explanation.graphs = [clause.shown() for clause in finding.clauses]
        self._mark("causes")

        if clauses is None:
            feeling = affect.fused
            emotion = "sad" if careful and feeling.valence < 0 else feeling.emotion
            allows = partial(engine.screen.allows, feeling=feeling, careful=careful)
            clauses = writer = agent.reply(context, script, reading, emotion, allows, guide)
        for number, clause in enumerate(clauses):
            self._mark("first_clause")
            self.clauses.append(clause)
            yield Say(turn=turn.index, clause=number, text=clause, behaviour=turn.behaviour)
            if guide:
                self._explanation.steps = guide.steps(writer.tokens)

    def _finish(self) -> Iterator[Down]:
        assert self.turn
        yield self._record(self.turn, interrupted=False)

    def _record(self, turn: Turn, interrupted: bool) -> TurnDone:
        self._mark("total")
        outcome = {
            "reply": " ".join(self.clauses),
            "interrupted": interrupted,
            "timings_ms": dict(self._timings),
        }
        turn = turn.model_copy(update=outcome)
        self._engine.records.save_turn(self._session_id, turn, self._explanation)
        self.done = True
        return TurnDone(turn=turn)

    def _mark(self, stage: str) -> None:
        self._timings.setdefault(stage, round(1000 * (self._engine.clock() - self._started)))


def _usual_voice(session: Session) -> Register | None:
    voices = [turn.affect.voice for turn in session.turns]
    return usual_register(
        [Register(v.pitch_hz, v.level_db) for v in voices if v and v.pitch_hz and v.level_db]
    )


def _turns_since_crisis(session: Session) -> int | None:
    recent = reversed(session.turns[-CAREFUL_TURNS:])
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
