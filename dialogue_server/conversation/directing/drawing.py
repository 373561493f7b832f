"""Which turns of a conversation memories may be drawn from, and the drawing itself."""

from collections.abc import Mapping, Sequence
from datetime import date

from dialogue_server.conversation.care import CAREFUL_TURNS
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.taking_back import taken_back
from dialogue_server.persona.remembering.choosing import Fact, Remark, facts_in
from dialogue_server.persona.remembering.notes import quotation_in
from dialogue_server.safety.fixed_words import FixedWords
from dialogue_server.text import words_of

_BEFORE_AN_ALARM = 2  # turns, which may have led up to it
_FRESH_DAYS = 6  # after which "the match is on Saturday" is news again


def draw(engine: Engine, session: Session, days: Mapping[int, date]) -> list[Fact]:
    """From the turns in `days`, which gives when each was said."""
    turns, withheld = session.turns, _withheld(session.turns, engine.words)
    remarks = [
        Remark(turn.index, turn.heard, days[turn.index], before.reply if before else "")
        for before, turn in zip([None, *turns], turns, strict=False)
        if turn.index in days and turn.index not in withheld and _is_talk(turn)
    ]
    known = [quotation for memory in session.memories if (quotation := quotation_in(memory.text))]

    def is_new(fact: Fact) -> bool:
        new = quotation_in(fact.text)
        return not new or not any(
            words_of(old.words) == words_of(new.words)
            and (new.said_on - old.said_on).days <= _FRESH_DAYS
            for old in known
        )

    return list(filter(is_new, facts_in(remarks, engine.understanding.topics)))


def _is_talk(turn: Turn) -> bool:
    is_rating = turn.score and turn.score.kind != "open"
    return bool(turn.heard) and not (turn.command or turn.misheard or is_rating)


def _withheld(turns: Sequence[Turn], words: FixedWords) -> set[int]:
    """Those near an alarm or any other fixed words of safety, and those that they took back."""
    told, withheld = [turn for turn in turns if turn.heard], set[int]()
    guarded = [" ".join(words[name]) for name in words.texts]
    for number, turn in enumerate(told):
        said = f"{turn.reply} {turn.draft or ''}"
        if turn.safety or words["doubtful"][-1] in said:
            near = told[max(number - _BEFORE_AN_ALARM, 0) : number + CAREFUL_TURNS + 1]
            withheld |= {other.index for other in near}
        elif any(text in said for text in guarded):
            withheld.add(turn.index)
    return withheld | taken_back(told)
