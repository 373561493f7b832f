"""One conversation's KV cache, which knows what it holds and pays only for what is new."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from dialogue_server.writers.default.base import BaseModel
from model_kit.jobs import give_way
from model_kit.tensors import Tokens

_READ_AT_A_TIME = 8  # tokens: up to a third of a second, for which other robots may have to wait


class Buffers(Protocol):
    array: Any  # of `BaseModel.cache_shape`, in numpy or torch

    def like(self, values: np.ndarray) -> Any:
        """As the same kind of array."""

    def feed(self, tokens: Tokens, start: int, adapted: int) -> np.ndarray:
        """Read `tokens` from `start` on. The last few are `adapted`, and their logits returned."""


class KVCache:
    """The conversation is read by the base model alone, and only the reply with the adapters.

    So the model understands no worse for its training, and training reads each dialogue once.
    """

    def __init__(
        self, base: BaseModel, buffers: Buffers, prefix: Tokens, held: Any, has_adapters: bool
    ) -> None:
        """`held` is the cache of the `prefix`."""
        self._base, self.buffers, self._has_adapters = base, buffers, has_adapters
        buffers.array[..., : len(prefix), :] = held
        self.tokens = list(prefix)
        self._adapted: Tokens = []  # which follow them
        self._scored: dict[tuple[int, ...], np.ndarray] = {}  # by beginnings of those

    def unread(self, tokens: Tokens) -> int:
        return len(tokens) - _shared(self._reusable(), tokens)

    def read(self, tokens: Tokens) -> None:
        while self.read_some(tokens):
            give_way()

    def read_some(self, tokens: Tokens) -> bool:
        """Whether there is more of them to read."""
        self._keep(tokens)
        if new := tokens[len(self.tokens) : len(self.tokens) + _READ_AT_A_TIME]:
            self.buffers.feed(new, len(self.tokens), 0)
            self.tokens += new
        return len(self.tokens) < len(tokens)

    def logits_after(
        self, prompt: Tokens, reply: Tokens, guess: Callable[[], Tokens] = list
    ) -> np.ndarray:
        """The tokens that `guess` gives share the pass, and if right need none of their own."""
        context, wanted = prompt[:-1], [prompt[-1], *reply]
        if context != self.tokens:  # its last few tokens share the reply's first pass
            self.read(context[: len(context) - min(self.unread(context), 2 * _READ_AT_A_TIME)])
        if tuple(wanted) not in self._scored:
            self._scored = {}
            del self._adapted[_shared(self._adapted, wanted[:-1]) :]
            give_way()
            guessed = wanted + guess()
            start, new = len(self.tokens) + len(self._adapted), guessed[len(self._adapted) :]
            logits = self.buffers.feed(context[len(self.tokens) :] + new, start, len(new))
            self.tokens, self._adapted = context, guessed
            ends = range(len(wanted), len(guessed) + 1)
            self._scored = {tuple(guessed[:end]): logits[end - len(guessed) - 1] for end in ends}
        return self._scored[tuple(wanted)].copy()

    def evict(self, start: int, count: int) -> None:
        """Drop those tokens and close the gap, where reading the rest again would take a minute."""
        end, array = len(self.tokens), self.buffers.array
        if start + count < end:
            (angles,) = self._base.angles(np.array([-count]))
            cos, sin = np.diag(np.cos(angles)), np.diag(np.sin(angles))
            rotation = self.buffers.like(np.block([[cos, sin], [-sin, cos]]))
            for layer, rotary in zip(array, self._base.rotary, strict=True):
                keys, values = layer[..., start + count : end, :] * 1  # a copy, in either library
                layer[0, ..., start : end - count, :] = keys @ rotation if rotary else keys
                layer[1, ..., start : end - count, :] = values
        del self.tokens[start : start + count]
        self._adapted, self._scored = [], {}

    def _keep(self, tokens: Tokens) -> None:
        """Forget all but a shared beginning. This comes first, in case the model fails."""
        self.tokens, self._adapted = tokens[: _shared(self._reusable(), tokens)], []
        self._scored = {}

    def _reusable(self) -> Tokens:
        return self.tokens if self._has_adapters else self.tokens + self._adapted


def _shared(first: Tokens, second: Tokens) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
