"""Decoding one reply a clause at a time, each the best of a few drafts that will do."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from dialogue_server.agent.decoding import Vocabulary
from dialogue_server.text import ends_before
from model_kit.tensors import Tokens

_MAX_TOKENS = 48
_REFUSALS = 3
# Negative log-likelihoods in nats, under which a clause needs no rival: at first, and later.
_SURE_AT_FIRST, _SURE_LATER = 9.0, 4.0
_DOUBTFUL = 0.7  # of those: a draft that has come this far will probably need its rivals
_PASSES_AT_FIRST = 7  # after these, an unfinished rival of the first clause is given up
_BETTER_UNSAID = 7.5  # a second sentence as unlikely as this is usually nonsense
_APTNESS_WEIGHT = 3.0  # likelihood alone would choose "That's a lot of work." for anything


class Drafter(NamedTuple):
    """The language model's view of a reply so far."""

    next_logits: Callable[[Tokens], np.ndarray]
    aptness: Callable[[Tokens], float]  # the next-sentence head's logit, if the reply ended here
    most_drafts: int  # of each clause
    # Told which replies will probably be asked about, so that they can share one pass.
    prepare: Callable[[list[Tokens]], None] | None = None
    is_prepared: Callable[[Tokens], bool] = lambda _reply: False


@dataclass
class _Draft:
    """The likeliest clause that opens with none of the `banned`."""

    banned: Tokens
    tokens: Tokens = field(default_factory=list)
    nll: float = 0.0
    text: str | None = None  # once it is whole


class ClauseDecoder:
    """It goes on for as long as it is asked, so a filter must end the reply."""

    def __init__(
        self, vocabulary: Vocabulary, drafter: Drafter, accepts: Callable[[str], bool]
    ) -> None:
        self._vocabulary, self._drafter, self._accepts = vocabulary, drafter, accepts
        self._log_probs: dict[tuple[int, ...], np.ndarray] = {}
        self.tokens: Tokens = []  # of the clauses given so far

    def clauses(self) -> Generator[str, None, None]:
        reply, clause = self.tokens, ""
        while best := self._best_draft(reply):
            if reply and not clause.endswith(",") and best.nll > _BETTER_UNSAID:
                return
            reply += best.tokens
            yield (clause := best.text or "")

    def _best_draft(self, reply: Tokens) -> _Draft | None:
        sure = _SURE_LATER if reply else _SURE_AT_FIRST
        fit: list[_Draft] = []
        drafts: list[_Draft] = []
        passes_left = _PASSES_AT_FIRST * (1 if self._drafter.prepare else self._drafter.most_drafts)
        for number in count():
            hurried = bool(fit) and not reply  # the person is waiting, and something will do
            wanted = self._drafter.most_drafts - (number if hurried else len(fit))
            if wanted <= 0 or number - len(fit) == _REFUSALS:
                break
            draft = self._begun(reply, drafts, number + 1)[number]
            while draft.text is None and (passes_left > 0 or not hurried):
                doubtful = number or draft.nll > _DOUBTFUL * sure
                rivals = wanted if doubtful and self._drafter.prepare else 1
                self._write_on(reply, self._begun(reply, drafts, number + rivals)[number:])
                passes_left -= 1
            if draft.text is None:
                continue
            if not draft.tokens:
                break
            if len(reply + draft.tokens) < _MAX_TOKENS and self._accepts(draft.text):
                fit.append(draft)
                if draft.nll < sure:
                    break
        return self._most_apt(reply, fit) if len(fit) > 1 else next(iter(fit), None)

    def _most_apt(self, reply: Tokens, fit: list[_Draft]) -> _Draft:
        def merit(draft: _Draft) -> float:
            return _APTNESS_WEIGHT * self._drafter.aptness(reply + draft.tokens) - draft.nll

        if self._drafter.prepare:
            self._drafter.prepare([[*reply, *draft.tokens, self._vocabulary.end] for draft in fit])
        return max(fit, key=merit)

    def _begun(self, reply: Tokens, drafts: list[_Draft], number: int) -> list[_Draft]:
        """`drafts`, made up to that `number`. Each opens with another token."""
        while len(drafts) < number:
            drafts.append(_Draft([token for draft in drafts for token in draft.tokens[:1]]))
            self._add_token(reply, drafts[-1])
            self._catch_up(reply, drafts[-1])
        return drafts

    def _write_on(self, reply: Tokens, drafts: list[_Draft]) -> None:
        """One more pass of the model, for the first draft and whichever others can share it."""
        if drafts[0].text is None:
            if self._drafter.prepare:
                self._drafter.prepare([reply + d.tokens for d in drafts if d.text is None])
            self._add_token(reply, drafts[0])
        for draft in drafts:
            self._catch_up(reply, draft)

    def _catch_up(self, reply: Tokens, draft: _Draft) -> None:
        while draft.text is None and self._drafter.is_prepared(reply + draft.tokens):
            self._add_token(reply, draft)

    def _add_token(self, reply: Tokens, draft: _Draft) -> None:
        so_far, vocabulary = reply + draft.tokens, self._vocabulary
        if (key := tuple(so_far)) not in self._log_probs:
            self._log_probs[key] = log_softmax(self._drafter.next_logits(so_far))
        log_probs = self._log_probs[key]
        token = vocabulary.choose(log_probs, so_far, [] if draft.tokens else draft.banned)
        if token != vocabulary.end:
            piece = vocabulary.text([token])
            if ends_before(vocabulary.text(draft.tokens), piece):
                draft.text = self._text(draft.tokens)
                return
            draft.tokens.append(token)
            draft.nll -= log_probs[token]
            if "?" not in piece and len(so_far) + 1 < _MAX_TOKENS:
                return
        text = self._text(draft.tokens)
        closed = text.rstrip("'\u2019").endswith((".", "!", "?"))
        draft.text = text if closed else text.rstrip(",- ") + "."

    def _text(self, tokens: Tokens) -> str:
        return " ".join(self._vocabulary.text(tokens).split())
