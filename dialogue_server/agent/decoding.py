"""Choosing a reply's tokens, and finding the ends of clauses that can be spoken at once."""

import re

import numpy as np
from scipy.special import log_softmax, logsumexp

from dialogue_server.agent.prompt import Tokens

_SPEAKABLE = re.compile(r"(?:[^\W_]|[ .,!?'\u2019-])+")
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)[.!?]$")
_MIN_WORDS_BEFORE_COMMA = 4  # "Oh," alone would sound clipped
_MOST_CLOSING_TOKENS = 6


class Vocabulary:
    def __init__(self, texts: list[str], end: int) -> None:
        self._texts, self.end = texts, end
        # No Markdown, emoji or NAOqi markup can be spelt from what is left.
        self._speakable = np.array([bool(_SPEAKABLE.fullmatch(text)) for text in texts])
        self._openers = self._speakable & [text[:1] == " " and text[1:].isalnum() for text in texts]
        self._speakable[end] = True
        self._stops = np.flatnonzero([text.lstrip(" ") in (".", "!", "?", "\n") for text in texts])
        self._commas = np.flatnonzero([text.lstrip(" ") == "," for text in texts])

    def text(self, tokens: Tokens) -> str:
        return "".join(self._texts[token] for token in tokens)

    def last_word(self, line: Tokens) -> int:
        """The place of the last token before the closing punctuation."""
        places = range(len(line))[-_MOST_CLOSING_TOKENS:]
        return next((p for p in places[::-1] if words_of(self._texts[line[p]])), places[0])

    def closure(self, logits: np.ndarray) -> tuple[float, float]:
        """The log probabilities that a sentence ends here, and that a comma follows."""
        shares = log_softmax(logits)
        return float(logsumexp(shares[self._stops])), float(logsumexp(shares[self._commas]))

    def choose(self, logits: np.ndarray, reply: Tokens, banned: Tokens) -> int:
        """Greedy, so that a study's robot gives the same answer to the same conversation."""
        allowed = self._speakable if reply else self._openers
        scores = np.where(allowed, logits[: len(allowed)], -np.inf)
        loops = [reply[i + 3] for i in range(len(reply) - 3) if reply[i : i + 3] == reply[-3:]]
        scores[banned + loops] = -np.inf
        return int(scores.argmax())


def ends_before(clause: str, piece: str) -> bool:
    """A full stop counts only once a space follows it, or "3.5" would be two sentences."""
    if not (piece.startswith(" ") and words_of(clause)):
        return False
    long_enough = len(clause.split()) >= _MIN_WORDS_BEFORE_COMMA
    return bool(_SENTENCE_END.search(clause)) or (clause.endswith(",") and long_enough)


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[\w']+", text.casefold()))
