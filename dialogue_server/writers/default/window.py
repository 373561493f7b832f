"""Keeping each conversation read: its header, and the latest exchanges that fit."""

from dataclasses import dataclass, field
from itertools import chain
from weakref import WeakKeyDictionary

from dialogue_server.agent.runtime import Context
from dialogue_server.writers.briefing import NO_ASIDE, Briefing
from dialogue_server.writers.default.base import CAPACITY
from dialogue_server.writers.default.cache import KVCache
from dialogue_server.writers.default.model import Model
from dialogue_server.writers.instructions import about_the_person, about_the_robot
from dialogue_server.writers.notes import notes_for
from model_kit.tensors import Tokens

_ROOM_FOR_A_TURN = 680  # tokens: the words, their notes, and a call
_WINDOW_JUMP = 8  # exchanges
# With more tokens than this unread, as after a restart, the person would wait ten seconds.
_MOST_UNREAD, _EXCHANGES_IN_A_HURRY = 256, 2


@dataclass
class _Conversation:
    header: Tokens
    cache: KVCache
    lengths: dict[int, int] = field(default_factory=dict)  # of its window's exchanges, by number


class Windows:
    def __init__(self, model: Model) -> None:
        self._model, self._format = model, model.format
        self._conversations = WeakKeyDictionary[Context, _Conversation]()

    def whole(self, context: Context, script: Briefing) -> tuple[KVCache, Tokens]:
        """The window moves in jumps, since each move costs time."""
        shared, own = self._header(script)
        held, header = self._conversations.get(context), shared + own
        if not held or held.header != header:
            held = _Conversation(header, self._model.cache_with(shared))
            self._conversations[context] = held
        window, room = self._exchanges(script), CAPACITY - _ROOM_FOR_A_TURN - len(header)
        while len(window) > _WINDOW_JUMP and (
            min(window) % _WINDOW_JUMP or sum(map(len, window.values())) > room
        ):
            del window[min(window)]
        while window and sum(map(len, window.values())) > room:
            del window[min(window)]
        first = min(window, default=0)
        if passed := sum(length for number, length in held.lengths.items() if number < first):
            held.cache.evict(len(header), passed)
        held.lengths = {number: len(tokens) for number, tokens in window.items()}
        return held.cache, [*header, *chain(*window.values())]

    def prompt(self, context: Context, script: Briefing) -> tuple[KVCache, Tokens]:
        """For a person who waits. The whole goes on being read in spare time."""
        cache, history = self.whole(context, script)
        shared, own = self._header(script)
        latest = list(self._exchanges(script).values())[-_EXCHANGES_IN_A_HURRY:]
        brief = [*own, *chain(*latest)]
        if cache.unread(history) <= max(_MOST_UNREAD, len(brief)):
            return cache, history
        return self._model.cache_with(shared), shared + brief

    def _header(self, script: Briefing) -> tuple[Tokens, Tokens]:
        """The persona's part, and this conversation's own."""
        chat = self._format
        shared = chat.prefix + chat.header(about_the_robot(script), script.persona.tools)
        return shared, [*chain(*map(chat.system, about_the_person(script)))]

    def _exchanges(self, script: Briefing) -> dict[int, Tokens]:
        calls, exchanges = script.calls, {}
        for number, (said, reply) in enumerate(script.exchanges, script.forgotten):
            aside = script.asides.get(number, NO_ASIDE)
            notes = notes_for(script.notes.get(number, ""), aside, calls)
            parts = said, notes, reply, aside.calls
            exchanges[number] = self._format.exchange(*parts) if any(parts) else []
        return exchanges
