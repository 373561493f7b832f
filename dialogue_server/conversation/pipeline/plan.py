"""The second stage of a turn: who speaks, in whose words, and with what behaviour. It is pure."""

from dataclasses import dataclass, replace

from dialogue_server.conversation.behaviour import Behaviour, behave, behaviour_for, expression_with
from dialogue_server.conversation.care import safety_words
from dialogue_server.conversation.check_in import check_in
from dialogue_server.conversation.conditions import Condition, acknowledgement
from dialogue_server.conversation.directing.direction import UNDIRECTED, Direction
from dialogue_server.conversation.mishearing import MISHEARD_WORDS, misheard_behaviour
from dialogue_server.conversation.pipeline.analyse import Analysis
from dialogue_server.conversation.records import Author, Mode, Safety
from dialogue_server.conversation.tool_results import APOLOGY
from dialogue_server.conversation.utterance import Line
from dialogue_server.safety.fixed_words import FixedWords


@dataclass(frozen=True)
class Plan:
    behaviour: Behaviour
    author: Author | None = None  # None for silence, and "agent" if the writer follows the clauses
    clauses: tuple[str, ...] = ()
    if_told: tuple[str, ...] = ()  # to end with, if the alarm reaches somebody
    safety: Safety | None = None
    careful: bool = False  # after an alarm: nothing is cheered, and no cause is brought up
    needs_approval: bool = False
    may_call: bool = False  # a tool: in the writer's turn, or after a call for a person
    then: tuple[str, ...] = ()  # a script's words, after one sentence of the writer's


def plan_turn(
    analysis: Analysis,
    condition: Condition,
    mode: Mode,
    words: FixedWords,
    answer: Line | None = None,
    direction: Direction = UNDIRECTED,
) -> Plan:
    """`answer` is what the robot has said to it already, elsewhere."""
    care = replace(analysis.care, concern="crisis") if direction.is_crisis else analysis.care
    analysis = replace(analysis, care=care)
    behaviour = condition.restrain(_behaviour(analysis, condition, direction))
    silent = Plan(behaviour, safety=care.safety, careful=care.careful)
    if answer:
        return replace(silent, author=answer.author, clauses=tuple(answer.clauses()))
    if mode == "muted":
        return silent
    name = None if direction.command == "repeat" else safety_words(care)
    if name or not direction.writer_leads:
        scripted = direction.clauses + (words[name] if name else ())
        fixed = scripted if scripted or direction.scripted else _unwritten(analysis, condition)
    else:
        fixed = () if condition.empathy else tuple(acknowledgement(analysis.index)[:1])
    owed = care.number_owed and care.after == "crisis" and not care.safety
    reminder = words["cut_short"] if owed and name != "later_after_crisis" else ()
    # Words for someone in danger wait for nobody: the operator may have stepped away.
    urgent = bool(care.safety or (owed and fixed)) or name in ("doubtful", "emergency")
    if mode == "caller" and not urgent:
        return silent
    # A lab's script needs no approval to keep its own time.
    unprompted = bool(direction.activity or direction.farewell) and not analysis.heard
    sends_for_someone = care.safety == "assistance" and not care.after
    allows_tools = sends_for_someone or not (care.careful or direction.writer_leads)
    return replace(
        silent,
        author="fixed" if fixed or direction.scripted else "agent",
        clauses=reminder + fixed,
        if_told=words["told"] if care.safety else (),
        needs_approval=mode == "approval" and not (urgent or unprompted),
        # A call acts before any approval.
        may_call=mode == "automatic" and allows_tools,
        then=direction.clauses if direction.writer_leads else (),
    )


def plan_announcement(line: Line, condition: Condition) -> Plan:
    return Plan(condition.restrain(behave("attentive", 0.5)), line.author, tuple(line.clauses()))


def _behaviour(analysis: Analysis, condition: Condition, direction: Direction) -> Behaviour:
    care = analysis.care
    if care.safety in ("emergency", "assistance") or care.concern == "overdose":
        return behave("reassuring", 0.3)  # a soft, slow voice would not do
    if care.careful:
        return behave("gentle", 1.0)
    if not condition.empathy:
        return behave("attentive", 0)
    if direction.gesture:
        return behave(expression_with(direction.gesture), 0.8)
    if direction.expression:
        return behave(direction.expression, 0.8 if direction.expression == "gentle" else 0.5)
    if analysis.misheard:
        return misheard_behaviour(analysis.misheard)
    return behave("calm", 0.5) if care.concern else behaviour_for(analysis.feeling)


def _unwritten(analysis: Analysis, condition: Condition) -> tuple[str, ...]:
    """The fixed words of an ordinary turn, if it has any."""
    if analysis.misheard:
        return MISHEARD_WORDS[analysis.misheard]
    if (results := analysis.aside.results) and all(r.content is None for r in results):
        return APOLOGY
    if analysis.care.careful:
        return ()
    if not condition.empathy:
        return tuple(acknowledgement(analysis.index))
    return tuple(check_in(analysis.affect, analysis.earlier) or ())
