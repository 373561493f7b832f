"""What a writer is reminded of in a turn: facts, memories, tools, earlier words and the time."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from dialogue_server.agent.runtime import Context
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.history import script_of
from dialogue_server.conversation.records import Session
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.remembering.notes import quotation_in
from dialogue_server.persona.remembering.speaking import about_them, is_timeless, turned_round
from dialogue_server.text import sentences_of, words_of
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.filter import loses_nothing, pleads_ignorance
from dialogue_server.writers.instructions import listed_facts
from dialogue_server.writers.protocol import Source, Writer

_FRESH_EXCHANGES = 16  # a writer needs no reminding of these
_LONGEST_RECALL = 500  # turns
_FEWEST_WORDS, _MOST_CHARACTERS = 4, 300
_MOST_QUOTED_WORDS = 30
_MOST_SEARCHED = 16  # sentences of replies, and of results, which have yet to be encoded
_NEAR, _TIMELY, _CLOSE = 0.3, 0.5, 0.6
_YES_OR_NO = re.compile(r"(?i)(^|[.,] )(am|is|are|was|were|do|does|did|has|have|can|could|will) ")
_ABOUT_THE_CLOCK = (
    "What time is it now?",
    "What day is it today?",
    "What is the date and year?",
    "What month is it?",
)

# Each conversation's lines by number, which outlast the turns that a reply loads.
_lines = WeakKeyDictionary[Context, dict[int, str]]()


class Knowledge(NamedTuple):
    lines: list[str]  # for the prompt
    sources: list[Source]


class _Known(NamedTuple):
    line: str  # empty if the prompt has it already
    quotation: str = ""
    memories: tuple[str, ...] = ()
    is_unjudged: bool = False  # it may be a confidence, and others may be in the room


def read_knowledge_ahead(engine: Engine, session: Session, writer: Writer) -> None:
    script = script_of(session)
    if script.forgotten and writer is not engine.small_writer:
        if (context := engine.context_of(session.id)) not in _lines:
            _lines[context] = _lines_in(script_of(engine.records.load(session.id, _LONGEST_RECALL)))
        _update(_lines[context], script)
    engine.retriever.read_ahead([*_ABOUT_THE_CLOCK, *_known(engine, session, script, writer)])


def knowledge_for(
    engine: Engine, session: Session, script: Briefing, said: str, writer: Writer
) -> Knowledge:
    known = _known(engine, session, script, writer)
    if writer is engine.small_writer:
        return Knowledge(engine.retriever.relevant(said, [*known], _CLOSE), [])
    tools = _tools_in(script)
    found = engine.retriever.answering(said, [text for text in known if text not in tools])
    found = [match for match in found if not _is_private_note(engine, session, match.text)]
    texts = [match.text for match in found]
    if tools:  # "Can you dance?" asks for no fact, and yet for a tool
        near = engine.retriever.relevant(said, [*known], _NEAR if "?" in said else _CLOSE)
        texts += [text for text in near if text in tools]
    lines = [line for text in texts if (line := known[text].line)]
    is_timely = engine.retriever.relevant(said, _ABOUT_THE_CLOCK, _TIMELY)
    if is_timely and not engine.understanding.asks_to_recall(said):  # or their birthday is today
        lines.append(_clock(engine.now()))
        # "What time is breakfast?" is nearer to its fact than to the clock.
        if engine.retriever.relevant(said, [*_ABOUT_THE_CLOCK, *texts], 0)[0] in _ABOUT_THE_CLOCK:
            return Knowledge(lines, [])
    read = ((text, score) for text, score in found if score is not None)
    return Knowledge(lines, [_source(engine, text, score, known[text]) for text, score in read])


def is_untold(engine: Engine, script: Briefing, said: str) -> bool:
    """Whether it is a local question on which the header and the latest talk are silent."""
    persona = script.persona
    if not engine.retriever.is_local(said, expected=bool(persona.facts)):
        return False
    # A role is near to any question on its place, and the model would take that for a "Yes".
    role = persona.role
    if role and _YES_OR_NO.search(said) and not engine.retriever.answers(role, said):
        role = None
    header = (script.situation, role, persona.instructions, *listed_facts(script))
    if engine.retriever.relevant(said, _sentences(header), _NEAR):
        return False
    asides = [script.asides[n] for n in sorted(script.asides)[-_FRESH_EXCHANGES:]]
    results = (result.content for aside in asides for result in aside.results)
    exchanges = script.exchanges[-_FRESH_EXCHANGES:]
    ours = _sentences(reply for _, reply in exchanges)
    stated = [text for text in ours if not (text.endswith("?") or pleads_ignorance(text))]
    told = [theirs for theirs, _ in exchanges if theirs and not theirs.endswith("?")]
    told += stated[-_MOST_SEARCHED:] + _sentences(results)[-_MOST_SEARCHED:]
    return not engine.retriever.answering(said, told)


def _sentences(texts: Iterable[str | None]) -> list[str]:
    return [sentence for text in texts if text for sentence in sentences_of(text)]


def _source(engine: Engine, text: str, score: float, known: _Known) -> Source:
    is_private = known.is_unjudged and engine.understanding.topics([text]) == ["private"]
    quotation = known.quotation if _can_be_said(known.quotation) and not is_private else ""
    return Source(text, score, known.line, quotation, known.memories)


def _can_be_said(text: str) -> bool:
    """Whole, and in one breath."""
    short = len(text.split()) <= _MOST_QUOTED_WORDS and len(sentences_of(text)) == 1
    return short and loses_nothing(text)


def _is_private_note(engine: Engine, session: Session, text: str) -> bool:
    """Of the staff's. A quotation was judged when it was drawn."""
    is_note = any(memory.text == text for memory in session.memories)
    return is_note and engine.understanding.topics([text]) == ["private"]


def _clock(moment: datetime) -> str:
    now = moment.astimezone()
    return f"It is {now.hour % 12 or 12}:{now:%M %p} on {now:%A} {now.day} {now:%B %Y}."


def _known(engine: Engine, session: Session, script: Briefing, writer: Writer) -> dict[str, _Known]:
    """By the text that is searched."""
    if writer is engine.small_writer:
        return {fact: _Known(fact) for fact in script.persona.facts}
    older = _lines.get(engine.context_of(session.id), {}) if script.forgotten else {}
    lines, is_listed = older | _lines_in(script), bool(listed_facts(script))
    fresh = script.forgotten + len(script.exchanges) - _FRESH_EXCHANGES
    earlier = (line for n, line in lines.items() if n < fresh and n not in script.private)
    return {
        **{line: _said_earlier(line) for line in earlier},
        **{text: _Known(line) for text, line in _tools_in(script).items()},
        **{fact: _fact(fact, is_listed) for fact in script.persona.facts},
        **dict(map(_reminder, session.memories)),
    }


def _tools_in(script: Briefing) -> dict[str, str]:
    functions = (tool.function for tool in script.persona.tools)
    return {f.purpose: f"You can call {f.name}." for f in functions}


def _fact(fact: str, is_listed: bool) -> _Known:
    """Its "you" may be the robot or the person."""
    is_addressed = {"you", "your", "you're"} & {*words_of(fact)}
    return _Known("" if is_listed else fact, "" if is_addressed else f"{fact.rstrip('.!')}.")


def _said_earlier(line: str) -> _Known:
    clause = turned_round(line)
    spoken = f"You told me that {clause}." if clause else ""
    return _Known(f'They said earlier, "{line}"', spoken, is_unjudged=True)


def _reminder(memory: Memory) -> tuple[str, _Known]:
    """Turned round where it can be, or a small model takes "my car" for its own."""
    quotation, clause = quotation_in(memory.text), about_them(memory)
    words = f"{quotation.question} {quotation.words}".strip() if quotation else memory.text
    if not clause:
        return words, _Known(memory.text)
    line = f'From an earlier visit, you can tell them "{clause}".'
    spoken = f"{'You told me' if quotation else 'I hear'} that {clause}."
    return words, _Known(line, spoken if is_timeless(words) else "", (memory.id,))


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
