"""Choosing a reply's tokens, and cutting them into clauses that can be spoken at once."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from dialogue_server.agent.prompt import PromptFormat, Tokens

_MAX_TOKENS = 48
_MAX_SENTENCES = 3
_ECHO_PENALTY = 1.5  # on a token that would repeat three in a row from recent talk

_SPEAKABLE = re.compile(r"(?:[^\W_]|[ .,!?'\u2019-])+")
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)[.!?]$")
_MIN_WORDS_BEFORE_COMMA = 4  # "Oh," alone would sound clipped


class TokenChooser:
    """Greedy, so that a study's robot gives the same answer to the same conversation."""

    def __init__(self, prompt: PromptFormat, vocabulary: list[str]) -> None:
        self._end = prompt.end_of_line
        # No Markdown, emoji or NAOqi markup can be spelt from what is left.
        self._speakable = np.array([bool(_SPEAKABLE.fullmatch(text)) for text in vocabulary])
        self._openers = self._speakable & [
            text[:1] == " " and text[1:].isalnum() for text in vocabulary
        ]
        self._speakable[self._end] = True

    def choose(self, logits: np.ndarray, reply: Tokens, earlier: list[Tokens]) -> int | None:
        """The next token, or None at the end of the reply."""
        if len(reply) >= _MAX_TOKENS:
            return None
        allowed = self._speakable if reply else self._openers
        scores = np.where(allowed, logits[: len(allowed)], -np.inf)
        scores[_followers(reply[-2:], earlier)] -= _ECHO_PENALTY
        scores[_followers(reply[-3:], [reply])] = -np.inf
        token = int(scores.argmax())
        return None if token == self._end else token


def _followers(run: Tokens, texts: list[Tokens]) -> Tokens:
    size = len(run)
    if size < 2:
        return []
    return [t[i + size] for t in texts for i in range(len(t) - size) if t[i : i + size] == run]


def clauses(pieces: Iterable[str]) -> Iterator[str]:
    """Group decoded tokens into clauses, and stop where the reply begins to repeat itself."""
    said = set()
    for clause in _split(pieces):
        words = tuple(re.findall(r"\w+", clause.casefold()))
        if words in said:
            return
        said.add(words)
        yield clause


def _split(pieces: Iterable[str]) -> Iterator[str]:
    """Stops after a question: it is the person's turn."""
    clause, sentences = "", 0
    for piece in pieces:
        # A full stop counts only once a space follows it, or "3.5" would be two sentences.
        if piece.startswith(" ") and re.search(r"\w", clause):
            ended = bool(_SENTENCE_END.search(clause))
            if ended or (clause.endswith(",") and len(clause.split()) >= _MIN_WORDS_BEFORE_COMMA):
                yield _tidy(clause)
                clause, sentences = "", sentences + ended
                if sentences == _MAX_SENTENCES:
                    return
        clause += piece
        if "?" in piece:
            break
    if re.search(r"\w", clause):
        last = _tidy(clause).rstrip(",- ")
        yield last if last[-1] in ".!?" else f"{last}."


def _tidy(clause: str) -> str:
    return " ".join(clause.split())
