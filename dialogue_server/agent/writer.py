"""Writing one reply a clause at a time, each the best of a few drafts that will do."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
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
_SURE_AT_FIRST, _SURE_LATER = 9.0, 4.0
_DOUBTFUL = 0.7  # of those: a draft that has come this far will probably need its rivals
_PASSES_AT_FIRST = 7  # after these, an unfinished rival of the first clause is given up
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
    # Told which replies will probably be asked about, so that they can share one pass.
    prepare: Callable[[list[Tokens]], None] | None = None
    is_prepared: Callable[[Tokens], bool] = lambda _reply: False


@dataclass
class _Draft:
    """The likeliest clause that opens with none of the `banned`."""

    banned: Tokens
    tokens: Tokens = field(default_factory=list)
    surprise: float = 0.0
    text: str | None = None  # once it is whole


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
            clause = best.text or ""
            if reply and not sentence and best.surprise > _BETTER_UNSAID:
                return
            reply += best.tokens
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
        drafts: list[_Draft] = []
        passes_left = _PASSES_AT_FIRST * (1 if self._drafter.prepare else self._drafter.most_drafts)
        for number in count():
            hurried = bool(fit) and not reply  # the person is waiting, and something will do
            wanted = self._drafter.most_drafts - (number if hurried else len(fit))
            if wanted <= 0 or number - len(fit) == _REFUSALS:
                break
            draft = self._begun(reply, drafts, number + 1)[number]
            while draft.text is None and (passes_left > 0 or not hurried):
                doubtful = number or draft.surprise > _DOUBTFUL * sure
                rivals = wanted if doubtful and self._drafter.prepare else 1
                self._write_on(reply, self._begun(reply, drafts, number + rivals)[number:])
                passes_left -= 1
            if draft.text is None:
                continue
            if not draft.tokens:
                break
            if len(reply + draft.tokens) < _MAX_TOKENS and self._will_do(draft.text, sentence):
                fit.append(draft)
                if draft.surprise < sure:
                    break
        return self._most_apt(reply, fit) if len(fit) > 1 else next(iter(fit), None)

    def _most_apt(self, reply: Tokens, fit: list[_Draft]) -> _Draft:
        def merit(draft: _Draft) -> float:
            return _APTNESS_WEIGHT * self._drafter.aptness(reply + draft.tokens) - draft.surprise

        if self._drafter.prepare:
            self._drafter.prepare([[*reply, *draft.tokens, self._vocabulary.end] for draft in fit])
        return max(fit, key=merit)

    def _will_do(self, clause: str, sentence: str) -> bool:
        whole = f"{sentence} {clause}".strip()
        fresh = clause.endswith(",") or not any(alike(whole, said) for said in self._said)
        # Harm can lie in a clause alone, or in how it ends the sentence.
        texts = dict.fromkeys([clause, whole])
        return bool(words_of(clause)) and fresh and all(map(self._allows, texts))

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
        if (key := tuple(so_far)) not in self._log_shares:
            self._log_shares[key] = log_softmax(self._drafter.next_logits(so_far))
        log_shares = self._log_shares[key]
        token = vocabulary.choose(log_shares, so_far, [] if draft.tokens else draft.banned)
        if token != vocabulary.end:
            piece = vocabulary.text([token])
            if ends_before(vocabulary.text(draft.tokens), piece):
                draft.text = self._text(draft.tokens)
                return
            draft.tokens.append(token)
            draft.surprise -= log_shares[token]
            if "?" not in piece and len(so_far) + 1 < _MAX_TOKENS:
                return
        text = self._text(draft.tokens)
        closed = text.rstrip("'\u2019").endswith((".", "!", "?"))
        draft.text = text if closed else text.rstrip(",- ") + "."

    def _text(self, tokens: Tokens) -> str:
        return " ".join(self._vocabulary.text(tokens).split())


def alike(first: str, second: str) -> bool:
    ours, theirs = set(words_of(first)), set(words_of(second))
    return len(ours & theirs) >= _ALIKE * len(ours | theirs)


def _sentences(replies: list[str]) -> list[str]:
    return [sentence for reply in replies for sentence in re.split(r"(?<=[.!?]) ", reply)]
