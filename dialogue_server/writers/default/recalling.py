"""Checking an answer about the person's own life against what they told.

Asked what it was never told, the model would say "You said you like the smell of fresh bread".
"""

import re
from itertools import pairwise

from dialogue_server.causality.concepts import content_words
from dialogue_server.persona.activities.numbers import tokens_of
from dialogue_server.text import begins_with_assent, sentences_of
from dialogue_server.writers.instructions import listed_facts
from dialogue_server.writers.protocol import Request

# True whether they never said it, or said it on a visit that was not remembered.
NOT_REMEMBERED = ("I'm sorry, I don't remember that.", "Will you tell me?")
_FRAMING = "tell told mentioned remember earlier called name named favourite favorite love used"
_STEM_LETTERS = 4
_NAME = re.compile(r"(?<=[^.!?] )[A-Z][a-z]+")
_SUBJECT = re.compile(r"(?:^|(?<=[.!] ))[A-Z][a-z]+(?= is | was |'s )")
_ADDRESSED = re.compile(r"^[A-Z][a-z]+(?=,)|(?<=, )[A-Z][a-z]+(?=[,.!])")
_OWN_NAME = re.compile(r"(?i)\b(my name|who am I|who I am)\b")
_TAG = re.compile(r", (\w+n't \w+|right)\?")
_QUESTION = re.compile(r"[^,.!?]*\?")  # its last clause: "I've a dog called Rex, have you?"


def is_supported(draft: str, request: Request) -> bool:
    """Whether it adds something that was told to the question, and no untold name or number."""
    *before, last = sentences_of(request.said)
    question = " ".join([*(text for text in before if text.endswith("?")), last])
    asked, stated = _terms(question), _statements(_TAG.sub(".", draft))
    told = " ".join([*_told(request, asked), _statements(" ".join(before))])
    named = _NAME.findall(stated) + [word for word in _SUBJECT.findall(stated) if _terms(word)]
    known, names = _terms(told), _words(" ".join(named)) - _words(question)
    # "One" is mostly a pronoun.
    if names - _words(told) or _numbers(stated) - known - asked - {"1"}:
        return False
    addressed = "" if _OWN_NAME.search(question) else " ".join(_ADDRESSED.findall(stated))
    if names - _words(addressed):
        return True
    if added := _terms(stated) - asked - _terms(addressed):
        return bool(added & known)
    # A bare "Yes, you do" rests on the question's own words.
    return begins_with_assent(stated) and len(asked & known) > len(asked) / 2


def _told(request: Request, asked: set[str]) -> list[str]:
    """Neither their questions nor the robot's own words tell anything, until they say yes."""
    script, persona = request.script, request.script.persona
    told = [_QUESTION.sub("", said) for said, _ in script.exchanges]
    told += [
        ours for (_, ours), (said, _) in pairwise(script.exchanges) if begins_with_assent(said)
    ]
    told += [result.content or "" for aside in script.asides.values() for result in aside.results]
    told += [fact for fact in (*listed_facts(script), persona.role or "") if _terms(fact) & asked]
    header = script.situation, persona.audience, persona.instructions
    return [*told, *request.knowledge, *filter(None, header)]


def _statements(text: str) -> str:
    return " ".join(sentence for sentence in sentences_of(text) if not sentence.endswith("?"))


def _words(text: str) -> set[str]:
    return {*re.findall(r"\w+", text.casefold())}


def _terms(text: str) -> set[str]:
    words = {*content_words(text)}.difference(_FRAMING.split())
    return {word[:_STEM_LETTERS].rstrip("s") for word in words} | _numbers(text)


def _numbers(text: str) -> set[str]:
    """In digits, however they were written."""
    return {*re.findall(r"\d+", " ".join(tokens_of(text)))}
