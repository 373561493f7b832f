"""Greeting someone: in the persona's words, by their name, and asking after one harmless thing."""

from collections.abc import Sequence

from dialogue_server.conversation.directing.recollection import harmless
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.greeting import HOW_ARE_YOU, WELCOME, introduction
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Line
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.remembering.notes import name_in, quotation_in
from dialogue_server.persona.remembering.speaking import asking_after
from dialogue_server.persona.remembering.topics import PLAIN
from dialogue_server.text import sentences_of

_MOST_READ = 12  # of each kind


def welcome(
    engine: Engine, session: Session, last_visit: Session | None, introduces: bool = True
) -> Line | None:
    """`last_visit` only if they may be recalled. Unless it `introduces`, the robot does that."""
    opening = sentences_of(text) if introduces and (text := introduction(session)) else []
    if not (last_visit or session.memories):
        return Line(" ".join(opening), "greeting") if opening else None
    question = [opening.pop()] if opening and opening[-1].endswith("?") else [HOW_ARE_YOU]
    name, used = _name(engine, session.memories)
    if asked := _ask_after(engine, session.memories, last_visit):
        question, used = [*asked[0]], (*used, asked[1])
    if not (last_visit or used or opening):
        return None
    hello = WELCOME if last_visit else "It's good to meet you."
    hello = f"{hello[:-1]}, {name}." if name else hello
    return Line(" ".join([*opening, hello, *question]), "greeting", used)


def _name(engine: Engine, memories: Sequence[Memory]) -> tuple[str | None, tuple[str, ...]]:
    """The latest. Notes are read only if they might hold one."""
    notes = [memory for memory in memories if not quotation_in(memory.text)]
    naming = [memory for memory in notes if name_in(memory.text, stated=True)][-_MOST_READ:]
    for memory, topic in reversed(harmless(naming, engine.understanding)):
        if topic == "name":
            return name_in(memory.text), (memory.id,)
    return None, ()


def _ask_after(
    engine: Engine, memories: Sequence[Memory], last_visit: Session | None
) -> tuple[tuple[str, ...], str] | None:
    """Only what is new since the last visit began, so that nothing stale is asked after."""
    if last_visit:
        if any(turn.safety for turn in last_visit.turns):
            return None
        memories = [
            memory
            for memory in memories
            if memory.session == last_visit.id
            or (not memory.session and memory.created_at > last_visit.created_at)
        ]
    today = engine.now().astimezone().date()
    newest_first = harmless(memories[-_MOST_READ:][::-1], engine.understanding)
    for memory, topic in sorted(newest_first, key=lambda pair: PLAIN.index(pair[1])):
        if topic != "name" and (clauses := asking_after(memory, topic, today)):
            return clauses, memory.id
    return None
