"""Keeping each conversation read, and decoding a reply to it a clause at a time."""

from dataclasses import dataclass, field
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np

from dialogue_server.agent.agent import Script
from dialogue_server.agent.runtime import Context
from dialogue_server.text import ends_before, is_whole_clause, words_of
from dialogue_server.writers.default.base import CAPACITY
from dialogue_server.writers.default.cache import KVCache
from dialogue_server.writers.default.model import Model
from dialogue_server.writers.instructions import knowledge_in
from dialogue_server.writers.protocol import Clauses, Request, Writer
from model_kit.tensors import Tokens

_MAX_TOKENS = 48
_ROOM_FOR_A_TURN = 240  # tokens
_WINDOW_JUMP = 8  # exchanges
_DRAFTS = 3  # of a first clause, while the filter refuses them
# With more tokens than this unread, as after a restart, the person would wait ten seconds.
_MOST_UNREAD, _EXCHANGES_IN_A_HURRY = 256, 2


@dataclass
class _Conversation:
    cache: KVCache
    lengths: dict[int, int] = field(default_factory=dict)  # of its window's exchanges, by number


class DefaultWriter(Writer):
    name = "default"

    def __init__(self, model: Model) -> None:
        self._model, self._format = model, model.format
        self._conversations = WeakKeyDictionary[Context, _Conversation]()
        texts = model.format.texts
        self._no_openers = np.flatnonzero([not text[0].isalnum() for text in texts])

    def read_ahead(self, context: Context, script: Script, so_far: str = "") -> None:
        cache, history = self._history(context, script)
        cache.read(history + self._format.opening(so_far))

    def write(self, request: Request) -> Clauses:
        script, question = request.script, self._format.question(request.said, request.note)
        cache, history = self._history(request.context, script)
        if cache.unread(history) > _MOST_UNREAD:  # it goes on catching up in spare time
            latest = list(self._exchanges(script).values())[-_EXCHANGES_IN_A_HURRY:]
            cache, history = self._model.new_cache(), [*self._header(script), *chain(*latest)]
        prompt, reply, banned = history + question, Tokens(), Tokens()
        while len(banned) < _DRAFTS:
            chosen = self._next_clause(cache, prompt, reply, banned)
            text = self._text(chosen)
            clause = text.strip()
            if not words_of(clause) or len(reply + chosen) >= _MAX_TOKENS:
                return
            if not request.accepts(clause):
                if reply:
                    return
                banned.append(chosen[0])
                continue
            reply, banned = reply + chosen, []
            yield clause
            if text.endswith("\n"):
                return

    def _next_clause(self, cache: KVCache, prompt: Tokens, reply: Tokens, banned: Tokens) -> Tokens:
        """Greedy, so that a study's robot gives the same answer to the same conversation.

        Here tokens are indices among the writable ones.
        """
        chosen: Tokens = []
        while len(so_far := reply + chosen) < _MAX_TOKENS:
            logits = cache.logits_after(prompt, self._format.writable[so_far].tolist())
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

    def _history(self, context: Context, script: Script) -> tuple[KVCache, Tokens]:
        """The latest exchanges that fit. The window moves in jumps, since each move costs time."""
        if context not in self._conversations:
            self._conversations[context] = _Conversation(self._model.new_cache())
        held, header = self._conversations[context], self._header(script)
        window, room = self._exchanges(script), CAPACITY - _ROOM_FOR_A_TURN - len(header)
        while len(window) > _WINDOW_JUMP and (
            min(window) % _WINDOW_JUMP or sum(map(len, window.values())) > room
        ):
            del window[min(window)]
        while sum(map(len, window.values())) > room:
            del window[min(window)]
        if passed := sum(
            n for number, n in held.lengths.items() if number < min(window, default=0)
        ):
            held.cache.evict(len(header), passed)
        held.lengths = {number: len(tokens) for number, tokens in window.items()}
        return held.cache, [*header, *chain(*window.values())]

    def _header(self, script: Script) -> Tokens:
        return self._format.prefix + self._format.header(script.robot_name, knowledge_in(script))

    def _exchanges(self, script: Script) -> dict[int, Tokens]:
        return {
            number: self._format.exchange(said, script.notes.get(number, ""), reply)
            for number, (said, reply) in enumerate(script.exchanges, script.forgotten)
        }

    def _text(self, chosen: Tokens) -> str:
        return "".join(self._format.texts[index] for index in chosen)
