"""What the agent needs of a language model, whichever library runs it."""

from typing import NamedTuple, Protocol

import numpy as np

from dialogue_server.agent.prompt import Tokens

CAPACITY = 2048  # tokens


class Output(NamedTuple):
    states: np.ndarray  # the hidden states of the scored tokens, or of the last token alone
    logits: np.ndarray  # [scored, vocabulary]

    @property
    def state(self) -> np.ndarray:
        return np.asarray(self.states[-1])


class KeyValueCache(Protocol):
    def feed(self, tokens: Tokens, start: int, scored: int) -> Output:
        """Forget everything from `start` on, read `tokens`, and score the last few of them."""


class Runtime(Protocol):
    device: str

    def new_cache(self) -> KeyValueCache: ...


class Context:
    """A cache that knows what it holds, so callers pass whole prompts and pay only for the new."""

    def __init__(self, cache: KeyValueCache) -> None:
        self._cache = cache
        self._tokens: Tokens = []

    def run(self, tokens: Tokens, scored: int = 0) -> Output:
        limit = min(len(self._tokens), len(tokens) - max(scored, 1))
        kept = next((i for i in range(limit) if self._tokens[i] != tokens[i]), limit)
        del self._tokens[kept:]  # first, in case the model fails part way
        output = self._cache.feed(tokens[kept:], kept, scored)
        self._tokens = list(tokens)
        return output
