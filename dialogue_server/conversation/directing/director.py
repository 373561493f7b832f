"""Who has a turn: safety, then a command, the time limit, an activity, and last the writer."""

from dataclasses import replace

from dialogue_server.conversation.care import Care, safety_words
from dialogue_server.conversation.directing.activity import (
    STOPPED,
    Run,
    begun,
    is_still_to_begin,
    script_in,
)
from dialogue_server.conversation.directing.commands import ALWAYS_OBEYED, obeyed
from dialogue_server.conversation.directing.direction import UNDIRECTED, Direction, Moment
from dialogue_server.conversation.directing.leave import (
    TIME_IS_UP,
    closing_time,
    goodbye,
    limit_so_far,
)
from dialogue_server.conversation.directing.pace import asked_so_far
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import ConflictError
from dialogue_server.conversation.pipeline.analyse import Analysis
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.persona.activities.matching import named
from dialogue_server.persona.activities.numbers import tokens_of
from dialogue_server.persona.activities.script import Activity, Step
from dialogue_server.persona.commands.names import Command
from dialogue_server.persona.understanding import Understanding
from dialogue_server.safety.detector import DECLINED

_LOW_VALENCE = -0.4
_ONE_SENTENCE = "Respond in one short sentence, and ask nothing: something else comes next."


def direct(engine: Engine, session: Session, analysis: Analysis, utterance: Utterance) -> Direction:
    """It changes nothing, so a head start may be thrown away."""
    earlier = [turn for turn in session.turns if turn.index < analysis.index]
    session, words = session.model_copy(update={"turns": earlier}), analysis.affect.text
    low = bool(words and words.valence <= _LOW_VALENCE)
    moment = Moment(session, analysis.heard, engine.now(), low, analysis.misheard)
    care, run = analysis.care, Run.under_way(engine, moment)
    closes_at = closing_time(moment, care.careful)
    is_late = bool(closes_at and moment.now >= closes_at) and not session.is_silent
    if utterance.activity:
        direction = _unprompted(engine, moment, run, utterance, care, is_late)
    elif care.safety:
        direction = Direction(activity=run.stopped() if run else None)
    elif utterance.answer and analysis.heard:
        direction, is_late = _replayed(engine, moment), False
    elif utterance.answer or not (analysis.heard or analysis.misheard):
        direction, is_late = UNDIRECTED, False
    else:
        direction = _prompted(engine, moment, run, care)
    if direction.is_crisis:
        closes_at = closing_time(moment, careful=True)
    elif is_late and not (direction.command in (*ALWAYS_OBEYED, "goodbye") or safety_words(care)):
        direction = _closing(moment, run, direction)
    return replace(
        direction,
        for_writer=_ONE_SENTENCE if direction.writer_leads else direction.for_writer,
        asked_for=direction.asked_for or asked_so_far(earlier),
        closes_at=closes_at,
    )


def announcing(session: Session, line: Line) -> Direction:
    """Words that are put in the robot's mouth keep the person's pace, and the time limit."""
    asked_for, closes_at = asked_so_far(session.turns), limit_so_far(session.turns)
    return Direction(memories=line.memories, asked_for=asked_for, closes_at=closes_at)


def _unprompted(
    engine: Engine, moment: Moment, run: Run | None, utterance: Utterance, care: Care, is_late: bool
) -> Direction:
    if moment.session.is_silent:
        raise ConflictError("The robot does not answer by itself in this mode: change that first.")
    if isinstance(activity := utterance.activity, Activity):
        if care.careful:
            raise ConflictError("This conversation has just raised an alarm: see to that first.")
        return replace(begun(engine, moment, activity), begins=activity)
    if run and run.at.state == "pausing":
        return run.went_on()
    if not is_late:
        raise ConflictError("No activity is at a pause: give a `name` or `steps` to begin one.")
    return UNDIRECTED


def _replayed(engine: Engine, moment: Moment) -> Direction:
    """The commands are noted again, since what they took back must stay hidden from the writer."""
    return Direction(command=_command(engine, moment, None))


def _prompted(engine: Engine, moment: Moment, run: Run | None, care: Care) -> Direction:
    session, command = moment.session, _command(engine, moment, run)
    if run and care.concern in DECLINED and not (command or session.is_silent):
        answered = run.went_on()
        if answered.is_crisis:  # declining their question must not bury their answer
            return answered
    if session.is_silent or safety_words(care):
        # Someone who missed the helpline's number must be able to hear it again.
        repeats = command == "repeat" and not (session.is_silent or care.concern)
        if command and (repeats or command in ALWAYS_OBEYED):
            return obeyed(engine, moment, command, repeats)
        return Direction(activity=run.stopped()) if run and command == "stop" else UNDIRECTED
    if command == "goodbye" and care.careful:  # it may mean more than it says
        return UNDIRECTED
    if run:
        return _in_activity(engine, moment, run, command)
    if command:
        return obeyed(engine, moment, command, repeats=True)
    may_begin = is_still_to_begin(session) and not (care.careful or moment.misheard)
    if may_begin and (activity := script_in(session)):
        opening = begun(engine, moment, activity)
        return replace(opening, scripted=False, writer_leads=True, expression=None)
    return UNDIRECTED


def command_beside(
    understanding: Understanding, said: str, robot_name: str, asked: Step | None
) -> Command | None:
    """A lab's own label, such as "slower", is an answer."""
    if asked and named(tokens_of(said, asked.scores), tuple(asked.scores)):
        return None
    return understanding.command(said, robot_name, bool(asked and asked.kind != "open"))


def _command(engine: Engine, moment: Moment, run: Run | None) -> Command | None:
    if moment.misheard:
        return None
    asked = run.step if run and run.awaits_answer else None
    command = command_beside(engine.understanding, moment.heard, moment.session.robot_name, asked)
    return None if command in ("skip", "stop") and not run else command


def _in_activity(engine: Engine, moment: Moment, run: Run, command: Command | None) -> Direction:
    match command:
        case None:
            return UNDIRECTED if moment.misheard in ("language", "wordless") else run.went_on()
        case "skip":
            return replace(run.skipped(), command=command)
        case "stop":
            return Direction(
                (STOPPED,), expression="attentive", command=command, activity=run.stopped()
            )
        case "goodbye":
            return replace(obeyed(engine, moment, command, False), activity=run.stopped())
    return run.after(obeyed(engine, moment, command, repeats=not run.step.ask))


def _closing(moment: Moment, run: Run | None, direction: Direction) -> Direction:
    """What they have just said is answered, and scored, first."""
    at, scored = direction.activity, direction.score is not None
    finished = bool(at and at.state == "done")
    words = direction.clauses if finished else direction.clauses[:1] if scored else ()
    return Direction(
        (*words, TIME_IS_UP, *goodbye(moment.session)),
        writer_leads=bool(moment.heard) and not (scored or direction.command or moment.misheard),
        expression="gentle" if direction.expression == "gentle" or moment.low else "warm",
        activity=at if finished else run.stopped() if run else None,
        score=direction.score,
        farewell="time",
    )
