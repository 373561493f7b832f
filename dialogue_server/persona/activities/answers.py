"""Understanding an answer: by parsing where that is sure, and otherwise by the encoder."""

import re
from functools import lru_cache, partial

import numpy as np

from dialogue_server.causality.concepts import content_words
from dialogue_server.persona.activities.matching import (
    features,
    label_probs,
    named,
    phrases_of,
    question_of,
    with_clauses,
)
from dialogue_server.persona.activities.numbers import (
    bare_number,
    is_denied,
    number_among_words,
    place_in,
    span_in,
    tokens_of,
    top_in,
)
from dialogue_server.persona.activities.script import Step
from dialogue_server.persona.commands.classifier import MOST_WORDS
from dialogue_server.persona.heads import Heads
from dialogue_server.text import words_of

KINDS = ("yes", "no", "unsure", "rating", "other")
_SURE_OF_KIND, _SURE_OF_RATING = 0.75, 0.5
# Near the cheapest in cross-validation by question, if a wrong score costs as much as ten re-asks.
_SURE_OF_LABEL = 0.8
_KEPT_QUESTIONS = 256
_AUXILIARY = re.compile(r"i|i'm|i've|my|am|not|never|(?:do|did|have|had|was)(?:n't)?")


class AnswerReader:
    def __init__(self, heads: Heads) -> None:
        self._heads = heads
        self._question = lru_cache(_KEPT_QUESTIONS)(partial(question_of, heads))

    def read(self, said: str, step: Step) -> str | int | None:
        """A choice's label, or a scale's number. None if it is unsure."""
        labels = tuple(step.scores)
        tokens = tokens_of(said, labels)
        label = named(tokens, labels)
        if step.scale:
            number = int(step.scores[label]) if label else self._number(said, tokens, step)
            return (
                number if number is not None and step.scale[0] <= number <= step.scale[1] else None
            )
        if label:
            return label
        if step.kind == "yes_no":
            word = self._yes_or_no(said, step.ask or "")
            return next((label for label in labels if label.casefold() == word), None)
        if (place := _place(tokens, step)) is not None:
            return labels[place]
        # "Zero" is none of it, but "two" may be a count, a place or a form's own score.
        return None if bare_number(tokens) else self._nearest(said, step)

    def features(self, said: str, step: Step) -> np.ndarray:
        labels = tuple(step.scores)
        phrases = phrases_of(self._heads, with_clauses(said, labels), labels)
        kinds = dict(zip(KINDS, self._heads.probs("answers", phrases[0].vector), strict=True))
        doubts = kinds["unsure"], kinds["other"], said.rstrip().endswith("?")
        return features(self._heads, phrases, self._question(step.ask or "", labels), doubts)

    def _number(self, said: str, tokens: list[str], step: Step) -> int | None:
        assert step.scale
        if top_in(tokens) not in (None, step.scale[1]):
            return None
        if (number := bare_number(tokens)) is not None:
            return number
        if (number := number_among_words(tokens)) is not None:
            return number if self._kinds(said)["rating"] >= _SURE_OF_RATING else None
        # With labels at its ends alone, "good" could be any of several points.
        whole = len(step.labels) > step.scale[1] - step.scale[0]
        if whole and not any(token.isdecimal() for token in tokens):
            label = self._nearest(said, step)
            return int(step.scores[label]) if label else None
        return None

    def _yes_or_no(self, said: str, question: str) -> str | None:
        """By the whole; or by a first clause that the rest does not unsay; or as an echo."""
        whole = self._kinds(said)
        if max(whole["yes"], whole["no"]) >= _SURE_OF_KIND:
            return "yes" if whole["yes"] > whole["no"] else "no"
        first, rest = [*re.split(r"[,.!] ", said, maxsplit=1), ""][:2]
        for word, opposite in (("yes", "no"), ("no", "yes")) if rest else ():
            unsaid = opposite in words_of(rest) or whole["unsure"] > whole[word]
            if not unsaid and self._kinds(first)[word] >= _SURE_OF_KIND:
                return word
        return echo_of(question, said)

    def _nearest(self, said: str, step: Step) -> str | None:
        if len(words_of(said)) > MOST_WORDS:  # a story, and unlike anything that it learned from
            return None
        probs = label_probs(self._heads, self.features(said, step))
        return [*step.scores][probs.argmax()] if probs.max() >= _SURE_OF_LABEL else None

    def _kinds(self, said: str) -> dict[str, float]:
        probs = self._heads.probs("answers", self._heads.vectors([said]))[0]
        return dict(zip(KINDS, probs, strict=True))


def _place(tokens: list[str], step: Step) -> int | None:
    """Where the labels hold numbers, "two" means one of those, and not the second."""
    spans = [span_in(tokens_of(label)) for label in step.scores]
    if not any(spans):
        return place_in(tokens, len(spans))
    if bare_number(tokens) is None and (place := place_in(tokens, len(spans))) is not None:
        return place
    said, units = span_in(tokens), {*content_words(" ".join(t for t in tokens if t.isalpha()))}
    fits = [
        number
        for number, (label, span) in enumerate(zip(step.scores, spans, strict=True))
        if said and span and span[0] <= said[0] <= said[1] <= span[1]
        if units <= {*content_words(f"{step.ask} {label}")}
    ]
    return fits[0] if len(fits) == 1 else None


def echo_of(question: str, said: str) -> str | None:
    """As in "I haven't eaten", which says nothing but the question's words."""
    words, asked = words_of(said), words_of(question)
    own = [word for word in words if word not in asked and not _AUXILIARY.fullmatch(word)]
    echoed = content_words(said)
    # "I'm not sleeping" is no echo of "Do you have trouble sleeping?".
    is_its_start = echoed and echoed == content_words(question)[: len(echoed)]
    if own or "?" in said or not is_its_start or not words[0].startswith("i"):
        return None
    return "no" if any(is_denied(words, n + 1) for n in range(len(words))) else "yes"
