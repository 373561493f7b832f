"""What the agent needs of a language model, whichever library runs it."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from model_kit.jobs import give_way
from model_kit.tensors import Tokens

CAPACITY = 2048  # tokens

Branch = tuple[int, ...]  # tokens that follow a prompt


class Output(NamedTuple):
    states: np.ndarray  # the hidden states of the scored tokens, or of the last token alone
    logits: np.ndarray  # [scored, vocabulary]

    @property
    def state(self) -> np.ndarray:
        return np.asarray(self.states[-1])


class KeyValueCache(Protocol):
    def feed(self, tokens: Tokens, start: int, scored: int) -> Output:
        """Forget everything from `start` on, read `tokens`, and score the last few of them."""


@runtime_checkable
class TreeCache(Protocol):
    def feed_tree(self, tokens: Tokens, seen: np.ndarray) -> Output:
        """Read and score `tokens`. `seen` has a row for each, which marks the slots it follows.

        They take the last slots, and everything after those is forgotten.
        """


class Runtime(Protocol):
    device: str

    def new_cache(self) -> KeyValueCache: ...


class Context:
    """A cache that knows what it holds, so callers pass whole prompts and pay only for the new."""

    def __init__(self, cache: KeyValueCache) -> None:
        self._cache = cache
        self._tokens: Tokens = []
        self._slots: dict[Branch, int] = {}  # of branches' last tokens, which follow `_tokens`
        self.explores = isinstance(cache, TreeCache)

    def run(self, tokens: Tokens, scored: int = 0) -> Output:
        give_way()
        kept = self._keep(tokens[: len(tokens) - max(scored, 1)])
        output = self._cache.feed(tokens[kept:], kept, scored)
        self._tokens = list(tokens)
        return output

    def take_in(self, tokens: Tokens, at_a_time: int) -> None:
        """Read in short passes, so that more urgent work can come between."""
        for start in range(self._keep(tokens), len(tokens), at_a_time):
            self.run(tokens[: start + at_a_time])

    def explore(self, prompt: Tokens, branches: list[Branch], afresh: bool) -> dict[Branch, Output]:
        """Score several continuations in one pass, and whatever leads to them.

        Each is given only once, until asked `afresh`. Only for a context that `explores`.
        """
        assert isinstance(self._cache, TreeCache)
        give_way()
        wanted = dict.fromkeys(b[:length] for b in branches for length in range(1, len(b) + 1))
        room = CAPACITY - len(prompt) - len(self._slots)
        if afresh or prompt != self._tokens or not self._slots or len(wanted) > room:
            self._keep(prompt[:-1])
        if not self._tokens:  # ONNX Runtime ignores a tree's positions while its cache is empty
            self.run(prompt[:-1])
        stem, slots = prompt[len(self._tokens) :], self._slots or {(): len(prompt) - 1}
        new = [branch for branch in wanted if branch not in slots][: CAPACITY - len(prompt)]
        first = len(prompt) + len(slots) - 1
        slots = slots | {branch: first + number for number, branch in enumerate(new)}
        rows, length = len(stem) + len(new), first + len(new)
        seen = np.tri(rows, length, length - rows, bool)
        seen[:, len(prompt) :] = False
        for row, branch in zip(seen[len(stem) :], new, strict=True):
            row[[slots[branch[: depth + 1]] for depth in range(len(branch))]] = True
        states, logits = self._cache.feed_tree(stem + [branch[-1] for branch in new], seen)
        self._tokens, self._slots = list(prompt), slots
        scored = [(), *new] if stem else new
        return {
            branch: Output(states[row, None], logits[row, None])
            for row, branch in enumerate(scored, rows - len(scored))
        }

    def _keep(self, tokens: Tokens) -> int:
        """Forget all but a shared beginning. This comes first, in case the model fails."""
        limit = min(len(self._tokens), len(tokens))
        kept = next((i for i in range(limit) if self._tokens[i] != tokens[i]), limit)
        del self._tokens[kept:]
        self._slots = {}
        return kept
