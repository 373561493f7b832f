"""The language model's outputs along a reply's drafts, worked out several to a pass."""

from collections.abc import Callable, Iterable

from dialogue_server.agent.runtime import Branch, Context, Output
from model_kit.tensors import Tokens


class SpeculativeScorer:
    """On a CPU a pass is mostly a wait for the weights, so a few more tokens cost little."""

    def __init__(
        self, context: Context, prompt: Tokens, guess: Callable[[Tokens], Iterable[Tokens]]
    ) -> None:
        self._context, self._prompt, self._guess = context, prompt, guess
        self._known: dict[Branch, Output] = {}

    def after(self, reply: Tokens) -> Output:
        if not self._context.explores:
            return self._context.run(self._prompt + reply, scored=1)
        self.prepare([reply])
        return self._known[tuple(reply)]

    def is_prepared(self, reply: Tokens) -> bool:
        return tuple(reply) in self._known

    def prepare(self, replies: list[Tokens]) -> None:
        if new := [reply for reply in replies if not self.is_prepared(reply)]:
            guesses = [guess for reply in new for guess in self._guess(reply)]
            branches = [tuple(reply) for reply in new + guesses]
            self._known |= self._context.explore(self._prompt, branches, afresh=not self._known)
