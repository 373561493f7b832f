"""Speaking of a memory to the person whom it is about."""

import re
from datetime import date, timedelta

from dialogue_server.persona.memories import Memory
from dialogue_server.persona.pronouns import in_second_person
from dialogue_server.persona.remembering.notes import name_in, quotation_in
from dialogue_server.persona.remembering.topics import Topic

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# After so many days it has surely happened.
_SPANS = {"day after tomorrow": 2, "tomorrow": 1, "next week": 13, "this week": 6}
_SPANS |= {"next month": 61, "today": 0, "tonight": 0, "this afternoon": 0, "this evening": 0}
_RELATIVE_TIME = re.compile(
    r"(?i),? ?\b(?:(?:the day after )?tomorrow(?: morning| afternoon| evening| night)?|tonight"
    r"|(?:later )?today|(?:this|next) (?:morning|afternoon|evening|weekend|week|month)"
    r"|in (?:\w+ ){1,3}(?:days|weeks)(?:'? time)?)\b(?!')"
)
_OPENERS = re.compile(
    r"(?i)^(?:(?:oh|well|yes|yeah|no|and|but|so|also|anyway|um|er|guess what|you know)\b[,!]? )+"
)
_PAST = {"is": "was", "are": "were", "has": "had", "have": "had", "will": "would"}
_PAST |= {"you're": "you were", "you've": "you had", "you'll": "you would", "it's": "it was"}
_VERBS = {"is": "are", "has": "have", "was": "were", "does": "do", "goes": "go"}
_BEGINS_WITH_VERB = re.compile(r"(?i)(?:likes|loves|enjoys|adores|has|is|supports|plays|keeps) ")
_COMMON_FIRST_WORD = re.compile(r"(?:The|A|An|It|There|On|In|At|This|Next|Every|When)\b")


def about_them(memory: Memory) -> str | None:
    """As in "your cat is called Biscuit". None if it cannot safely be turned round."""
    if (quotation := quotation_in(memory.text)) and quotation.question:
        return None
    clause = turned_round(quotation.words) if quotation else _as_clause(_from_staff(memory.text))
    return clause and _as_clause(_RELATIVE_TIME.sub("", clause))


def turned_round(said: str) -> str | None:
    """The same, of the person's own words, with any "tomorrow" left in."""
    words = _plain(said)
    return None if re.search(r"(?i)\byour?\b|\?", words) else _as_clause(in_second_person(words))


def is_timeless(text: str) -> bool:
    """Whether it holds on another day, as a "tomorrow" does not."""
    return not _RELATIVE_TIME.search(text)


def _as_clause(clause: str | None) -> str | None:
    if not clause or re.match(r"(?i)(?:he|she|they|his|her|their)\b", clause):
        return None
    clause = clause.strip(", ").rstrip(".!")
    return clause[0].lower() + clause[1:] if _COMMON_FIRST_WORD.match(clause) else clause


def asking_after(memory: Memory, topic: Topic, today: date) -> tuple[str, ...]:
    """Nothing, if it cannot be put well."""
    if not (clause := about_them(memory)):
        return ()
    quotation = quotation_in(memory.text)
    lead = "Last time you told me that" if quotation else "I hear that"
    if topic == "event" and quotation and (over := _over_by(quotation.words, quotation.said_on)):
        if today > over:
            return f"{lead} {_in_the_past(clause)}.", "How did it go?"
        if today == quotation.said_on < over:
            return f"{lead} {clause}.", "Are you looking forward to it?"
    names = re.findall(r"(?:called|named|name is|name's) ([A-Z]\w+)\b(?!,| and [A-Z])", clause)
    if topic in ("pet", "person") and len(names) == 1:
        return f"{lead} {clause}.", f"How is {names[0]}?"
    return (
        f"{lead} {clause}.",
        "Will you tell me more?" if topic == "like" else "Is there any news?",
    )


def telling(memory: Memory, topic: Topic) -> str:
    """For someone who asks what is remembered."""
    if topic == "name" and (name := name_in(memory.text)):
        return f"I remember that you like to be called {name}."
    if clause := about_them(memory):
        return f"I remember that {clause}."
    return f"One of my notes is: {memory.text}"


def _plain(words: str) -> str:
    return re.sub(r"(?i),? you know(?=[,.!]|$)", "", _OPENERS.sub("", words))


def _from_staff(note: str) -> str | None:
    """A later "her" may be someone else, so only the first word is turned."""
    first, _, rest = f"{'She ' if _BEGINS_WITH_VERB.match(note) else ''}{note}".partition(" ")
    if re.search(r"(?i)\b(?:he|she|him|his|her|they|their|them)\b|[()\"]", rest):
        return None
    if first.lower() in ("her", "his", "their"):
        return f"your {rest}"
    if first.lower() not in ("she", "he", "they"):
        return in_second_person(note) if first.lower() in ("i", "my") else note
    verb, _, rest = rest.partition(" ")
    verb = verb.lower()
    if first.lower() != "they" and (not verb.endswith("s") or re.search(r" and \w+s ", rest)):
        return None
    bare = re.sub(r"(?<=ch|sh|ss)es$|(?<!s)s$", "", re.sub(r"(?<=\w\w)ies$", "y", verb))
    return f"you {_VERBS.get(verb, bare)} {rest}"


def _over_by(words: str, said_on: date) -> date | None:
    words = words.casefold().replace("weekend", "sunday")
    if weekday := next((day for day in _WEEKDAYS if day in words), None):
        days = (_WEEKDAYS.index(weekday) - said_on.weekday() - 1) % 7 + 1
        return said_on + timedelta(days + 7 * ("next" in words))
    spans = (days for phrase, days in _SPANS.items() if phrase in words)
    return next((said_on + timedelta(days) for days in spans), None)


def _in_the_past(clause: str) -> str:
    """By its first auxiliary, if it has one."""
    verbs = rf"(?<!to )\b(?:{'|'.join(_PAST)})\b(?!')"
    return re.sub(verbs, lambda found: _PAST[found[0]], clause, count=1).replace("had got", "had")
