"""Choosing the few plain facts that are worth keeping from what a person said."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from dialogue_server.causality.concepts import content_words
from dialogue_server.persona.remembering.notes import Quotation, name_in, name_note
from dialogue_server.persona.remembering.topics import PLAIN, Topic
from dialogue_server.text import clauses_of, words_of

MOST_FACTS = 12  # from one conversation
_MOST_SENTENCES = 400  # the latest; so that drawing takes a bounded time
_SHORT_ANSWER_WORDS, _MOST_CHARACTERS = 4, 300
_NEAR_TURNS = 2
_GOES_ON = re.compile(
    r"(?i)(?:(?:and|but|oh|well|yes|yeah),? )?(he|she|they|his|her|their|its|it(?:'s| is) called)\b"
)


class Remark(NamedTuple):
    turn: int
    text: str
    said_on: date
    after: str = ""  # the robot's last reply


class Fact(NamedTuple):
    text: str
    turn: int


@dataclass
class _Passage:
    """A sentence, and those after it that say "he" or "she" of the same one."""

    remark: Remark
    question: str
    sentences: list[str] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)

    @property
    def topic(self) -> Topic:
        plain = (topic for topic in self.topics if topic in PLAIN)
        return "private" if "private" in self.topics else next(plain, "other")

    def goes_on_in(self, remark: Remark, sentence: str) -> bool:
        """At the start of a turn, "they" is as often nobody in particular."""
        found = _GOES_ON.match(sentence)
        if not found or remark is self.remark:
            return bool(found)
        is_near = remark.turn - self.remark.turn <= _NEAR_TURNS and self.topic != "other"
        return is_near and found[1].lower() not in ("they", "their")

    @property
    def words(self) -> str:
        """Up to the last sentence that tells something."""
        last = max(n for n, topic in enumerate(self.topics) if topic in PLAIN)
        return " ".join(self.sentences[: last + 1])


def facts_in(
    remarks: Sequence[Remark], topics_of: Callable[[Sequence[str]], list[Topic]]
) -> list[Fact]:
    passages = _passages(remarks, topics_of)
    # "Rex loves his ball" is no plain fact if Rex has died.
    confided = {n for p in passages if p.topic == "private" for n in _names(p.sentences)}
    facts: dict[str, tuple[Topic, Fact]] = {}
    for passage in passages:
        if passage.topic in PLAIN and not confided & _names(passage.sentences):
            facts |= {
                text: (passage.topic, Fact(text, passage.remark.turn)) for text in _notes(passage)
            }
    best = sorted(facts.values(), key=lambda pair: PLAIN.index(pair[0]))[:MOST_FACTS]
    return sorted((fact for _, fact in best), key=lambda fact: fact.turn)


def _passages(
    remarks: Sequence[Remark], topics_of: Callable[[Sequence[str]], list[Topic]]
) -> list[_Passage]:
    parts = [(r, _question(r), s) for r in remarks for s in sentences_in(r.text)][-_MOST_SENTENCES:]
    topics = topics_of([f"{question} {sentence}".strip() for _, question, sentence in parts])
    passages: list[_Passage] = []
    for (remark, question, sentence), topic in zip(parts, topics, strict=True):
        if not (passages and passages[-1].goes_on_in(remark, sentence)):
            passages.append(_Passage(remark, question))
        passages[-1].sentences.append(sentence)
        passages[-1].topics.append(topic)
    return passages


def _notes(passage: _Passage) -> list[str]:
    words, day = passage.words, passage.remark.said_on
    if passage.topic == "name":
        return [name_note(name, day)] if (name := name_in(words)) else []
    fits = len(words) + len(passage.question) <= _MOST_CHARACTERS
    return [Quotation(words, day, passage.question).text] if fits else []


def sentences_in(text: str) -> list[str]:
    """By the clauses' rule, so that "Mrs. Hall" stays whole."""
    return [s.strip() for s in re.sub(r",\n", ", ", "\n".join(clauses_of(text))).splitlines()]


def _question(remark: Remark) -> str:
    """ "Biscuit" tells nothing without "What is your cat called?"."""
    asked = sentences_in(remark.after)[-1:]
    is_short = len(words_of(remark.text)) <= _SHORT_ANSWER_WORDS and content_words(remark.text)
    stands_alone = {"i", "i'm", "my", "me"} & {*words_of(remark.text)}
    return asked[0] if is_short and not stands_alone and asked and asked[0].endswith("?") else ""


def _names(sentences: Sequence[str]) -> set[str]:
    """Whom they speak of: capitalised words that name no day, and what follows "my"."""
    found = re.findall(r"\b[A-Z][a-z]+|(?<=\b[Mm]y )\w+", " ".join(sentences).replace("My ", "my "))
    return {word for word in content_words(" ".join(found)) if not word.endswith("day")}
