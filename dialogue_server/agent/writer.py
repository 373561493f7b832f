"""Writing one reply a clause at a time, and writing again any clause that will not do."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.agent.decoding import Vocabulary, ends_before, words_of
from dialogue_server.agent.prompt import Tokens

_MAX_TOKENS = 48
_MAX_SENTENCES = 2
_ATTEMPTS = 3
_UNRESTATED_REPLIES = 8  # a statement may come round again after these, and a question not at all
_ALIKE = 0.7  # the share of their words that two sentences have in common
# The same question deserves the same answer, and thanks the same "You're welcome".
_MAY_RESTATE = (NEUTRAL, "grateful")
WHEN_NOTHING_WILL_DO = ("I'm listening.", "Thank you for telling me.", "I'm here with you.")


class Writer:
    def __init__(
        self,
        vocabulary: Vocabulary,
        next_logits: Callable[[Tokens], np.ndarray],
        earlier_replies: list[str],
        emotion: str,
        allows: Callable[[str], bool],
    ) -> None:
        self._vocabulary, self._next_logits, self._allows = vocabulary, next_logits, allows
        self._last_resort = min(WHEN_NOTHING_WILL_DO, key=earlier_replies.count)
        self._said = [s for s in _sentences(earlier_replies) if "?" in s]
        if emotion not in _MAY_RESTATE:
            self._said += _sentences(earlier_replies[-_UNRESTATED_REPLIES:])
        self._logits: dict[tuple[int, ...], np.ndarray] = {}

    def clauses(self) -> Iterator[str]:
        """Stops after a question: it is the person's turn."""
        reply: Tokens = []
        sentence, sentences = "", 0
        while found := self._fit_clause(reply, sentence):
            tokens, clause = found
            yield clause
            reply += tokens
            sentence = f"{sentence} {clause}"
            if not clause.endswith(","):
                self._said.append(sentence)
                sentence, sentences = "", sentences + 1
            if "?" in clause or sentences == _MAX_SENTENCES:
                return
        if not reply:
            yield self._last_resort

    def _fit_clause(self, reply: Tokens, sentence: str) -> tuple[Tokens, str] | None:
        """The next clause, which goes on from the start of a `sentence`, and its tokens."""
        banned: Tokens = []
        for _ in range(_ATTEMPTS):
            tokens, last = self._clause(reply, banned)
            if not tokens:
                return None
            clause = " ".join(self._vocabulary.text(tokens).split())
            if last and clause[-1:] not in ".!?":
                clause = clause.rstrip(",- ") + "."
            whole = f"{sentence} {clause}".strip()
            cut_off = len(reply + tokens) >= _MAX_TOKENS
            fresh = clause.endswith(",") or not any(alike(whole, said) for said in self._said)
            # Harm can lie in a clause alone, or in how it ends the sentence.
            texts = dict.fromkeys([clause, whole])
            if words_of(clause) and fresh and not cut_off and all(map(self._allows, texts)):
                return tokens, clause
            banned.append(tokens[0])
        return None

    def _clause(self, reply: Tokens, banned: Tokens) -> tuple[Tokens, bool]:
        """The tokens of the next clause, and whether the reply ends with it."""
        tokens: Tokens = []
        while len(so_far := reply + tokens) < _MAX_TOKENS:
            if (key := tuple(so_far)) not in self._logits:
                self._logits[key] = self._next_logits(so_far)
            token = self._vocabulary.choose(self._logits[key], so_far, [] if tokens else banned)
            if token == self._vocabulary.end:
                break
            piece = self._vocabulary.text([token])
            if ends_before(self._vocabulary.text(tokens), piece):
                return tokens, False
            tokens.append(token)
            if "?" in piece:
                break
        return tokens, True


def alike(first: str, second: str) -> bool:
    ours, theirs = set(words_of(first)), set(words_of(second))
    return len(ours & theirs) >= _ALIKE * len(ours | theirs)


def _sentences(replies: list[str]) -> list[str]:
    return [sentence for reply in replies for sentence in re.split(r"(?<=[.!?]) ", reply)]
