"""The second stage of a turn: who speaks, in whose words, and with what behaviour. It is pure."""

from dataclasses import dataclass, replace
from typing import Literal

from dialogue_server.conversation.behaviour import Behaviour, behave, behaviour_for
from dialogue_server.conversation.check_in import check_in
from dialogue_server.conversation.conditions import Condition, acknowledgement
from dialogue_server.conversation.pipeline.analyse import Analysis
from dialogue_server.conversation.records import Author, Mode
from dialogue_server.conversation.utterance import Line
from dialogue_server.safety.fixed_words import fixed_reply


@dataclass(frozen=True)
class Plan:
    behaviour: Behaviour
    author: Author | None = None  # None for silence
    clauses: tuple[str, ...] | None = ()  # None if they are left to the writer
    safety: Literal["crisis"] | None = None
    careful: bool = False  # after a disclosure: nothing is cheered, and no cause is brought up
    needs_approval: bool = False


def plan_turn(
    analysis: Analysis, condition: Condition, mode: Mode, helpline: str, answer: Line | None = None
) -> Plan:
    """`answer` is what the robot has said to it already, elsewhere."""
    crisis = analysis.concern == "crisis"
    careful = crisis or analysis.turns_since_crisis is not None
    behaviour = condition.restrain(_behaviour(analysis, condition, careful))
    silent = Plan(behaviour, safety="crisis" if crisis else None, careful=careful)
    if answer:
        return replace(silent, author=answer.author, clauses=tuple(answer.clauses()))
    if mode == "muted":
        return silent
    fixed = _fixed_words(analysis, condition, careful, helpline)
    return replace(
        silent,
        author="fixed" if fixed else "agent",
        clauses=tuple(fixed) if fixed else None,
        # The words for a crisis wait for nobody: the operator may have stepped away.
        needs_approval=mode == "approval" and not crisis,
    )


def plan_announcement(line: Line, condition: Condition) -> Plan:
    return Plan(condition.restrain(behave("attentive", 0.5)), line.author, tuple(line.clauses()))


def _behaviour(analysis: Analysis, condition: Condition, careful: bool) -> Behaviour:
    if careful:
        return behave("gentle", 1.0)
    if not condition.empathy:
        return behave("attentive", 0)
    return behave("calm", 0.5) if analysis.concern else behaviour_for(analysis.feeling)


def _fixed_words(
    analysis: Analysis, condition: Condition, careful: bool, helpline: str
) -> list[str] | None:
    clauses = fixed_reply(analysis.concern, analysis.turns_since_crisis, helpline)
    if clauses or careful:
        return clauses
    if not condition.empathy:
        return acknowledgement(analysis.index)
    return check_in(analysis.affect, analysis.earlier)
