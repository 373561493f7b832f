"""A memory's text, which tells a writer whose words they were, and when they were said."""

import re
from datetime import date, datetime
from typing import NamedTuple

from dialogue_server.causality.concepts import content_words

_NOTE = re.compile(r'(?:Asked "([^"]*)", they|They) said, "([^"]*)" \(\w+ (\d+ \w+ \d{4})\)\.')
_TITLE = r"(?:(?:Mr|Mrs|Miss|Ms|Dr|Doctor|Sister|Father|Auntie|Aunty|Granny|Grandad)\.? )?"
_NAME = rf"({_TITLE}[^\W\d_][\w-]*(?:'[A-Z]\w+)?)"
# What they like to be called comes before what they are named.
_NAMINGS = (
    r"(?<!n't )(?<!not )(?:calls? (?:me|her|him|them)|be called|being called|go(?:es)? by"
    r"|known as|knows? me as|prefers?(?! to| being)|answers? to|addressed as|address \w+ as) ",
    r"(?:name(?: is|'s|:)|I'm called|I am called) ",
    r"(?:I'm|I am|it's|this is) ",
    r"^(?:(?:oh|well|just|hello|hi),? )*",
)
_STATING = 2


class Quotation(NamedTuple):
    words: str
    said_on: date
    question: str = ""  # the robot's, if they make no sense without it

    @property
    def text(self) -> str:
        words, question = (part.replace('"', "'") for part in (self.words, self.question))
        lead = f'Asked "{question}", they' if question else "They"
        return f'{lead} said, "{words}" ({_in_words(self.said_on)}).'


def quotation_in(text: str) -> Quotation | None:
    """None for a note in the staff's own words."""
    if not (found := _NOTE.fullmatch(text)):
        return None
    try:
        return Quotation(found[2], datetime.strptime(found[3], "%d %B %Y").date(), found[1] or "")
    except ValueError:
        return None


def name_note(name: str, said_on: date) -> str:
    return f"They like to be called {name} ({_in_words(said_on)})."


def name_in(sentence: str, stated: bool = False) -> str | None:
    """Of one that tells what to call someone. `stated`: only if it speaks of a name."""
    for number, naming in enumerate(_NAMINGS[: _STATING if stated else None]):
        for name in re.findall(f"(?i:{naming})[\"']?{_NAME}", sentence.replace("\u2019", "'")):
            # Typed words may have no capitals, and any first word has one.
            stands_out = name[0].isupper() and name != "I" and not sentence.startswith(name)
            if stands_out or (content_words(name) and (name[0].isupper() or number < _STATING)):
                return str(name[0].upper() + name[1:40])
    return None


def _in_words(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"
