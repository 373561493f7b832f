"""What a writer is reminded of in a turn: facts, memories, tools, earlier words and the time."""

from datetime import datetime
from weakref import WeakKeyDictionary

from dialogue_server.agent.runtime import Context
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.history import script_of
from dialogue_server.conversation.records import Session
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.remembering.notes import quotation_in
from dialogue_server.persona.remembering.speaking import about_them
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.instructions import listed_facts
from dialogue_server.writers.protocol import Writer

_FRESH_EXCHANGES = 16  # a writer needs no reminding of these
_LONGEST_RECALL = 500  # turns
_FEWEST_WORDS, _MOST_CHARACTERS = 4, 300
_NEAR, _TIMELY, _CLOSE = 0.3, 0.5, 0.6
_ABOUT_THE_CLOCK = (
    "What time is it now?",
    "What day is it today?",
    "What is the date and year?",
    "What month is it?",
)

# Each conversation's lines by number, which outlast the turns that a reply loads.
_lines = WeakKeyDictionary[Context, dict[int, str]]()


def read_knowledge_ahead(engine: Engine, session: Session, writer: Writer) -> None:
    script = script_of(session)
    if script.forgotten and writer is not engine.small_writer:
        if (context := engine.context_of(session.id)) not in _lines:
            _lines[context] = _lines_in(script_of(engine.records.load(session.id, _LONGEST_RECALL)))
        _update(_lines[context], script)
    engine.retriever.read_ahead([*_ABOUT_THE_CLOCK, *_known(engine, session, script, writer)])


def knowledge_for(
    engine: Engine, session: Session, script: Briefing, said: str, writer: Writer
) -> list[str]:
    known = _known(engine, session, script, writer)
    if writer is engine.small_writer:
        return engine.retriever.relevant(said, [*known], _CLOSE)
    tools = _tools_in(script)
    found = engine.retriever.answering(said, [text for text in known if text not in tools])
    found = [text for text in found if not _is_private_note(engine, session, text)]
    if tools:  # "Can you dance?" asks for no fact, and yet for a tool
        near = engine.retriever.relevant(said, [*known], _NEAR if "?" in said else _CLOSE)
        found += [text for text in near if text in tools]
    asks_when = engine.retriever.relevant(said, _ABOUT_THE_CLOCK, _TIMELY)
    return [known[text] for text in found] + ([_clock(engine.now())] if asks_when else [])


def _is_private_note(engine: Engine, session: Session, text: str) -> bool:
    """Of the staff's. A quotation was judged when it was drawn."""
    is_note = any(memory.text == text for memory in session.memories)
    return is_note and engine.understanding.topics([text]) == ["private"]


def _clock(moment: datetime) -> str:
    now = moment.astimezone()
    return f"It is {now.hour % 12 or 12}:{now:%M %p} on {now:%A} {now.day} {now:%B %Y}."


def _known(engine: Engine, session: Session, script: Briefing, writer: Writer) -> dict[str, str]:
    """From the text that is searched, what the writer is told."""
    if writer is engine.small_writer:
        return {fact: fact for fact in script.persona.facts}
    facts = () if listed_facts(script) else script.persona.facts
    older = _lines.get(engine.context_of(session.id), {}) if script.forgotten else {}
    lines = older | _lines_in(script)
    fresh = script.forgotten + len(script.exchanges) - _FRESH_EXCHANGES
    return {
        **{line: f'They said earlier, "{line}"' for n, line in lines.items() if n < fresh},
        **_tools_in(script),
        **{fact: fact for fact in facts},
        **dict(map(_reminder, session.memories)),
    }


def _tools_in(script: Briefing) -> dict[str, str]:
    functions = (tool.function for tool in script.persona.tools)
    return {f.description or f.name.replace("_", " "): f"You can call {f.name}." for f in functions}


def _reminder(memory: Memory) -> tuple[str, str]:
    """Turned round where it can be, or a small model takes "my car" for its own."""
    quotation, clause = quotation_in(memory.text), about_them(memory)
    words = f"{quotation.question} {quotation.words}".strip() if quotation else memory.text
    return words, f'From an earlier visit, you can tell them "{clause}".' if clause else memory.text


def _lines_in(script: Briefing) -> dict[int, str]:
    """Nothing near an alarm is brought back, nor a question, which tells nothing."""
    return {
        number: said[:_MOST_CHARACTERS]
        for number, (said, _) in enumerate(script.exchanges, script.forgotten)
        if number not in script.private
        and len(said.split()) >= _FEWEST_WORDS
        and not said.endswith("?")
    }


def _update(lines: dict[int, str], script: Briefing) -> None:
    oldest = script.forgotten + len(script.exchanges) - _LONGEST_RECALL
    lines |= _lines_in(script)
    for number in [n for n in lines if n < oldest or n in script.private]:
        del lines[number]
