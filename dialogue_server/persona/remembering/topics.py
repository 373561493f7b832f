"""What a sentence tells of a person, and whether others in the room may hear it."""

from collections.abc import Sequence
from typing import Literal, get_args

from dialogue_server.causality.concepts import is_decent
from dialogue_server.persona.heads import Heads
from dialogue_server.text import words_of

# `private` is health, shame, conflict, grief, money and any other confidence.
Topic = Literal["name", "event", "pet", "person", "like", "private", "other"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
PLAIN = TOPICS[:-2]  # in the order in which they are brought up

# Losing a plain fact costs less than repeating a confidence.
_PERHAPS_PRIVATE, _SURELY_PLAIN = 0.25, 0.5


def topics_of(heads: Heads, sentences: Sequence[str]) -> list[Topic]:
    if not sentences:
        return []
    topics: list[Topic] = []
    for text, probs in zip(sentences, heads.probs("topics", heads.vectors(sentences)), strict=True):
        plain = probs[: len(PLAIN)]
        if probs[TOPICS.index("private")] >= _PERHAPS_PRIVATE:
            topics.append("private")
        elif plain.sum() >= _SURELY_PLAIN and all(map(is_decent, words_of(text))):
            topics.append(PLAIN[plain.argmax()])
        else:
            topics.append("other")
    return topics
