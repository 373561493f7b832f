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

    def feed(self, tokens: Tokens, start: int, scored: int) -> np.ndarray:
        """Read `tokens` from `start` on, and return the logits of the last `scored` of them."""


class KVCache:
    def __init__(self, base: BaseModel, buffers: Buffers, prefix: Tokens, held: Any) -> None:
        """`held` is the cache of the `prefix`."""
        self._base, self.buffers = base, buffers
        buffers.array[..., : len(prefix), :] = held
        self.tokens = list(prefix)
        self._scored: dict[int, np.ndarray] = {}  # logits, by how many of the tokens they follow

    def unread(self, tokens: Tokens) -> int:
        return len(tokens) - _shared(self.tokens, tokens)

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
        wanted = prompt + reply
        if len(wanted) not in self._scored or self.tokens[: len(wanted)] != wanted:
            # Its last few tokens share the pass too.
            self.read(wanted[: -1 - min(self.unread(wanted[:-1]), 2 * _READ_AT_A_TIME)])
            give_way()
            guessed, start = wanted + guess(), len(self.tokens)
            logits = self.buffers.feed(guessed[start:], start, len(guessed) - len(wanted) + 1)
            self.tokens, self._scored = guessed, dict(enumerate(logits, len(wanted)))
        return self._scored[len(wanted)].copy()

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
        self._scored = {}

    def _keep(self, tokens: Tokens) -> None:
        """Forget all but a shared beginning. This comes first, in case the model fails."""
        self.tokens, self._scored = tokens[: _shared(self.tokens, tokens)], {}


def _shared(first: Tokens, second: Tokens) -> int:
    if first[: (most := min(len(first), len(second)))] == second[:most]:
        return most
    return next(index for index in range(most) if first[index] != second[index])
