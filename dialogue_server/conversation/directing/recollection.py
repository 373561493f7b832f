"""Answering "What do you remember about me?" and "Forget that"."""

from collections.abc import Sequence

from dialogue_server.conversation.directing.direction import Direction, Moment
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.taking_back import mentions, subject_of, turns_meant
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.remembering.notes import quotation_in
from dialogue_server.persona.remembering.speaking import telling
from dialogue_server.persona.remembering.topics import PLAIN, Topic
from dialogue_server.persona.understanding import Understanding
from dialogue_server.text import sentences_of

_MOST_READ, _MOST_TOLD = 8, 5
_SAME_SUBJECT = 0.45  # about a cosine
_UNSURE_WHICH = ("I'm not sure which part you mean.", "You can ask me to forget everything.")


def harmless(
    memories: Sequence[Memory], understanding: Understanding
) -> list[tuple[Memory, Topic]]:
    """Those that anyone in the room may hear. The staff's are judged like the rest."""
    topics = understanding.topics([_words(memory) for memory in memories])
    return [pair for pair in zip(memories, topics, strict=True) if pair[1] in PLAIN]


def _words(memory: Memory) -> str:
    """Without the date."""
    if quotation := quotation_in(memory.text):
        return f"{quotation.question} {quotation.words}".strip()
    return memory.text.rpartition(" (")[0] if is_drawn_name(memory) else memory.text


def is_drawn_name(memory: Memory) -> bool:
    return memory.text.startswith("They like to be called ") and memory.text.endswith(").")


def recalled(engine: Engine, moment: Moment) -> Direction:
    if not (memories := moment.session.memories):
        return Direction(("I have no notes about you from other visits.",))
    told = harmless(memories[-_MOST_READ:], engine.understanding)[-_MOST_TOLD:]
    clauses = [clause for pair in told for clause in sentences_of(telling(*pair))]
    if len(told) < len(memories):
        clauses.append(f"The staff can show you {'my other' if told else 'my'} notes about you.")
    clauses.append("You can ask me to forget them at any time.")
    return Direction(tuple(clauses), memories=tuple(memory.id for memory, _ in told))


def forgotten(engine: Engine, moment: Moment, everything: bool) -> Direction:
    """Whatever is still to be drawn from this conversation is left out by the drawing itself."""
    session, memories = moment.session, moment.session.memories
    if everything:
        words = "All right, I won't remember anything about you next time."
        return Direction((words,), forgets=tuple(memory.id for memory in memories))
    turns, subject = turns_meant(moment.turns, moment.heard), subject_of(moment.heard)
    places = {(session.id, turn.index) for turn in turns}
    meant = {memory.id for memory in memories if (memory.session, memory.turn) in places}
    if subject:
        meant |= {memory.id for memory in memories if mentions(_words(memory), subject)}
        meant |= {memory.id for memory in memories if is_drawn_name(memory) and "name" in subject}
        if not (meant or turns):
            return Direction(_UNSURE_WHICH)
    elif turns:
        meant |= {*(last := turns[0]).memories}
        if not last.memories:  # a writer may have used one, or they may have said it before
            texts = [memory.text for memory in memories]
            near = engine.retriever.relevant(f"{last.heard} {last.reply}", texts, _SAME_SUBJECT)[:1]
            meant |= {memory.id for memory in memories if memory.text in near}
    return Direction(("All right, I won't remember that next time.",), forgets=tuple(meant))
