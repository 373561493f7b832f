"""Writing one reply a clause at a time, each the best of a few drafts that will do."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.agent.decoding import Vocabulary, ends_before, words_of
from dialogue_server.agent.prompt import Tokens

_MAX_TOKENS = 48
_MAX_SENTENCES = 2
_REFUSALS = 3
# In nats. A clause this unsurprising needs no rival: at first, and once the robot is talking.
_SURE_AT_FIRST, _SURE_LATER = 6.0, 4.0
_BETTER_UNSAID = 7.5  # a second sentence that surprises its own writer is usually nonsense
_APTNESS_WEIGHT = 3.0  # likelihood alone would choose "That's a lot of work." for anything
_UNRESTATED_REPLIES = 8  # a statement may come round again after these, and a question not at all
_ALIKE = 0.7  # the share of their words that two sentences have in common
# The same question deserves the same answer, and thanks the same "You're welcome".
_MAY_RESTATE = (NEUTRAL, "grateful")
WHEN_NOTHING_WILL_DO = ("I'm listening.", "Thank you for telling me.", "I'm here with you.")


class Drafter(NamedTuple):
    """The language model's view of a reply so far."""

    next_logits: Callable[[Tokens], np.ndarray]
    aptness: Callable[[Tokens], float]  # the next-sentence head's logit, if the reply ended here
    most_drafts: int  # of each clause


class _Draft(NamedTuple):
    tokens: Tokens
    text: str
    surprise: float


class Writer:
    def __init__(
        self,
        vocabulary: Vocabulary,
        drafter: Drafter,
        earlier_replies: list[str],
        emotion: str,
        allows: Callable[[str], bool],
    ) -> None:
        self._vocabulary, self._drafter, self._allows = vocabulary, drafter, allows
        self._last_resort = min(WHEN_NOTHING_WILL_DO, key=earlier_replies.count)
        self._said = [s for s in _sentences(earlier_replies) if "?" in s]
        if emotion not in _MAY_RESTATE:
            self._said += _sentences(earlier_replies[-_UNRESTATED_REPLIES:])
        self._log_shares: dict[tuple[int, ...], np.ndarray] = {}
        self.tokens: Tokens = []  # of the clauses given so far

    def __iter__(self) -> Iterator[str]:
        return self.clauses()

    def clauses(self) -> Iterator[str]:
        """Stops after a question: it is the person's turn."""
        reply = self.tokens
        sentence, sentences = "", 0
        while best := self._best_draft(reply, sentence):
            tokens, clause, surprise = best
            if reply and not sentence and surprise > _BETTER_UNSAID:
                return
            reply += tokens
            yield clause
            sentence = f"{sentence} {clause}"
            if not clause.endswith(","):
                self._said.append(sentence)
                sentence, sentences = "", sentences + 1
            if "?" in clause or sentences == _MAX_SENTENCES:
                return
        if not reply:
            yield self._last_resort

    def _best_draft(self, reply: Tokens, sentence: str) -> _Draft | None:
        """The next clause, which goes on from the start of a `sentence`."""
        sure = _SURE_LATER if reply else _SURE_AT_FIRST
        fit: list[_Draft] = []
        openers: Tokens = []
        while len(fit) < self._drafter.most_drafts and len(openers) - len(fit) < _REFUSALS:
            draft = self._draft(reply, openers)
            if not draft.tokens:
                break
            openers.append(draft.tokens[0])
            if len(reply + draft.tokens) < _MAX_TOKENS and self._will_do(draft.text, sentence):
                fit.append(draft)
                if draft.surprise < sure:
                    break

        def merit(draft: _Draft) -> float:
            return _APTNESS_WEIGHT * self._drafter.aptness(reply + draft.tokens) - draft.surprise

        return max(fit, key=merit) if len(fit) > 1 else next(iter(fit), None)

    def _will_do(self, clause: str, sentence: str) -> bool:
        whole = f"{sentence} {clause}".strip()
        fresh = clause.endswith(",") or not any(alike(whole, said) for said in self._said)
        # Harm can lie in a clause alone, or in how it ends the sentence.
        texts = dict.fromkeys([clause, whole])
        return bool(words_of(clause)) and fresh and all(map(self._allows, texts))

    def _draft(self, reply: Tokens, banned: Tokens) -> _Draft:
        """The likeliest clause, a token at a time, that opens with none of the `banned`."""
        tokens: Tokens = []
        surprise = 0.0
        while len(so_far := reply + tokens) < _MAX_TOKENS:
            if (key := tuple(so_far)) not in self._log_shares:
                self._log_shares[key] = log_softmax(self._drafter.next_logits(so_far))
            token = self._vocabulary.choose(self._log_shares[key], so_far, [] if tokens else banned)
            if token == self._vocabulary.end:
                break
            piece = self._vocabulary.text([token])
            if ends_before(self._vocabulary.text(tokens), piece):
                return _Draft(tokens, self._text(tokens), surprise)
            tokens.append(token)
            surprise -= self._log_shares[key][token]
            if "?" in piece:
                break
        text = self._text(tokens)
        closed = text.rstrip("'\u2019").endswith((".", "!", "?"))
        return _Draft(tokens, text if closed else text.rstrip(",- ") + ".", surprise)

    def _text(self, tokens: Tokens) -> str:
        return " ".join(self._vocabulary.text(tokens).split())


def alike(first: str, second: str) -> bool:
    ours, theirs = set(words_of(first)), set(words_of(second))
    return len(ours & theirs) >= _ALIKE * len(ours | theirs)


def _sentences(replies: list[str]) -> list[str]:
    return [sentence for reply in replies for sentence in re.split(r"(?<=[.!?]) ", reply)]
