"""Decoding a reply a clause at a time, or a call in its place."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from dialogue_server.agent.runtime import Context
from dialogue_server.text import clauses_of, ends_before, is_whole_clause, words_of
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.default.calling import Logits, wanted_call
from dialogue_server.writers.default.grounding import admission_in, ground, quote
from dialogue_server.writers.default.guessing import Guesser
from dialogue_server.writers.default.hints import follow_ups_for, hint_for, opening_for
from dialogue_server.writers.default.model import Model
from dialogue_server.writers.default.recalling import NOT_REMEMBERED, is_supported
from dialogue_server.writers.default.verifier import Verifier
from dialogue_server.writers.default.window import Windows
from dialogue_server.writers.notes import notes_for
from dialogue_server.writers.protocol import Clauses, Request, Writer
from model_kit.tensors import Tokens

_MAX_TOKENS = 48
_DRAFTS = 3  # of a first clause, while the filter refuses them


class DefaultWriter(Writer):
    """Greedy, so that a study's robot gives the same answer to the same conversation."""

    name = "default"

    def __init__(self, model: Model) -> None:
        self._format, self._windows = (chat := model.format), Windows(model)
        self._no_openers = np.flatnonzero([not text[0].isalnum() for text in chat.texts])
        self._guesser = Guesser(chat)
        self._verifier = Verifier(model).of

    def read_ahead(self, context: Context, script: Briefing, so_far: str = "") -> None:
        cache, history = self._windows.whole(context, script)
        cache.read(history + self._format.opening(so_far))

    def write(self, request: Request) -> Clauses:
        grounding = ground(request, self._verifier)
        cache, history = self._windows.prompt(request.context, request.script)
        note = f"{request.note} {'' if grounding.opening else hint_for(request)}".strip()
        notes = notes_for(note, request.aside, request.script.calls, grounding.lines)
        prompt = history + self._format.question(request.said, notes)

        def logits_after(reply: Tokens) -> np.ndarray:
            return cache.logits_after(prompt, reply, partial(self._guesser.after, prompt, reply))

        if call := request.tools and wanted_call(logits_after, self._format, request):
            request.report.calls.append(call)
            return
        if grounding.needs_no_draft:
            yield from quote(grounding, request)
            return
        opening = grounding.opening or opening_for(request)
        spoken = _followed_up(self._speak(logits_after, request, opening), request)
        if not (first := next(spoken, None)):
            return
        if request.asks_to_recall and not (opening or request.is_directed):
            draft = [first, *spoken]  # whole, since it may begin "Yes, I remember."
            if is_supported(" ".join(draft), replace(request, knowledge=grounding.lines)):
                yield from draft
            else:
                yield from quote(grounding, request) if grounding.source else NOT_REMEMBERED
        elif grounding.replaces(first):
            yield from quote(grounding, request)
        else:
            yield from chain([first], spoken)

    def _speak(self, logits_after: Logits, request: Request, begun: str) -> Clauses:
        reply, banned = Tokens(), Tokens()
        opening = np.searchsorted(self._format.writable, self._format.encode(begun)).tolist()
        while len(banned) < _DRAFTS:
            chosen = self._next_clause(logits_after, reply, banned, opening)
            text, opening = self._text(chosen), []
            clause = text.strip()
            if not words_of(clause) or len(reply + chosen) >= _MAX_TOKENS:
                return
            if not request.accepts(clause):
                if reply:
                    return
                banned.append(chosen[0])
                continue
            if not reply and (admission := admission_in(clause, request)):
                yield admission
                return
            reply, banned = reply + chosen, []
            yield clause
            if text.endswith("\n"):
                return

    def _next_clause(
        self, logits_after: Logits, reply: Tokens, banned: Tokens, opening: Tokens
    ) -> Tokens:
        """Here tokens are indices among the writable ones."""
        chosen = list(opening)
        while len(so_far := reply + chosen) < _MAX_TOKENS:
            logits = logits_after(self._format.writable[so_far].tolist())
            logits[self._format.unspoken] = -np.inf
            if not so_far:
                logits[self._no_openers] = logits[banned] = -np.inf
            looped = (n + 3 for n in range(len(so_far) - 3) if so_far[n : n + 3] == so_far[-3:])
            logits[[so_far[n] for n in looped]] = -np.inf
            best = int(logits.argmax())
            if ends_before(self._text(chosen), self._text([best])):
                break
            chosen.append(best)
            if (text := self._text(chosen)).endswith("\n") or is_whole_clause(text):
                break
        return chosen

    def _text(self, chosen: Tokens) -> str:
        return "".join(self._format.texts[index] for index in chosen)


def _followed_up(spoken: Clauses, request: Request) -> Clauses:
    follow_ups = follow_ups_for(request)
    for clause in spoken:
        yield clause
        if follow_ups and clause.endswith((".", "!")):
            yield from clauses_of(next(filter(request.accepts, follow_ups), ""))
            return
