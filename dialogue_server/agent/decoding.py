"""Choosing a reply's tokens from those that can be spoken."""

import numpy as np
from scipy.special import log_softmax, logsumexp

from dialogue_server.text import SPEAKABLE, words_of
from model_kit.tensors import Tokens

_MOST_CLOSING_TOKENS = 6


class Vocabulary:
    def __init__(self, texts: list[str], end: int) -> None:
        self._texts, self.end = texts, end
        self._speakable = np.array([bool(SPEAKABLE.fullmatch(text)) for text in texts])
        self._openers = self._speakable & [text[:1] == " " and text[1:].isalnum() for text in texts]
        self._speakable[end] = True
        self._stops = np.flatnonzero([text.lstrip(" ") in (".", "!", "?", "\n") for text in texts])
        self._commas = np.flatnonzero([text.lstrip(" ") == "," for text in texts])

    def text(self, tokens: Tokens) -> str:
        return "".join(self._texts[token] for token in tokens)

    def last_word(self, line: Tokens) -> int:
        """The position of the last token before the closing punctuation."""
        positions = range(len(line))[-_MOST_CLOSING_TOKENS:]
        return next((p for p in positions[::-1] if words_of(self._texts[line[p]])), positions[0])

    def closure(self, logits: np.ndarray) -> tuple[float, float]:
        """The log probabilities that a sentence ends here, and that a comma follows."""
        probs = log_softmax(logits)
        return float(logsumexp(probs[self._stops])), float(logsumexp(probs[self._commas]))

    def choose(self, logits: np.ndarray, reply: Tokens, banned: Tokens) -> int:
        """Greedy, so that a study's robot gives the same answer to the same conversation."""
        allowed = self._speakable if reply else self._openers
        scores = np.where(allowed, logits[: len(allowed)], -np.inf)
        loops = [reply[i + 3] for i in range(len(reply) - 3) if reply[i : i + 3] == reply[-3:]]
        scores[banned + loops] = -np.inf
        return int(scores.argmax())
