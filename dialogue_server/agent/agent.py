"""Reading a feeling and writing a reply, over one cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from tokenizers import Tokenizer

from dialogue_server.affect.circumplex import EMOTIONS, Point
from dialogue_server.affect.estimates import Estimate
from dialogue_server.agent.decoding import TokenChooser, clauses
from dialogue_server.agent.prompt import PromptFormat, Style, Tokens
from dialogue_server.agent.runtime import Context, Runtime
from dialogue_server.agent.weights import AgentWeights
from model_kit.hub import model_file

# The agent sees the last 3 to 6 exchanges: it was trained on no more. The window moves in jumps
# because each move costs a re-read of everything in it.
_MIN_EXCHANGES, _WINDOW_JUMP = 3, 4
_MAX_HISTORY_TOKENS = 700


@dataclass(frozen=True)
class Script:
    """A conversation so far."""

    robot_name: str
    situation: str | None = None
    exchanges: Sequence[tuple[str, str]] = ()  # (what the person said, what the robot said)


@dataclass(frozen=True)
class Reading:
    said: str
    affect: Estimate
    paper_place: Point  # valence and arousal under the paper's table, for comparison with it
    prompt: Tokens  # what a reply continues


class Agent:
    def __init__(self, weights: AgentWeights, runtime: Runtime) -> None:
        self._weights, self._runtime = weights, runtime
        self.device = runtime.device
        tokenizer = Tokenizer.from_file(str(model_file(weights.base_model, "tokenizer.json")))
        self.format = PromptFormat(tokenizer)
        self._texts = tokenizer.decode_batch([[t] for t in range(tokenizer.get_vocab_size())])
        self._chooser = TokenChooser(self.format, self._texts)

    def new_context(self) -> Context:
        return Context(self._runtime.new_cache())

    def read_ahead(self, context: Context, script: Script) -> None:
        """Take in the conversation so far, so that the next turn need not wait for it."""
        context.run(self._trunk(script))

    def read(self, context: Context, script: Script, said: str) -> Reading:
        prompt = self._trunk(script) + self.format.user_line(said) + self.format.probe
        state = context.run(prompt).state
        shares = softmax(self._weights.head("emotion", state)).tolist()
        valence, arousal, *paper = np.tanh(self._weights.head("circumplex", state)).tolist()
        affect = Estimate.of(dict(zip(EMOTIONS, shares, strict=True)), valence, arousal)
        return Reading(said, affect, Point(*paper), prompt)

    def reply(
        self, context: Context, script: Script, reading: Reading, emotion: str
    ) -> Iterator[str]:
        """Clauses answering someone who feels `emotion`. Each is written when it is asked for."""
        prompt = reading.prompt + self.format.slot(emotion)
        (logits,) = context.run(prompt, scored=1).logits
        style = max((Style.ASKS, Style.SAYS), key=lambda s: logits[self.format.style_tokens[s]])
        earlier = [self.format.word(reply) for _, reply in script.exchanges[-_MIN_EXCHANGES:]]
        earlier.append(self.format.word(reading.said))  # or a greeting comes straight back
        yield from clauses(self._write(context, prompt + self.format.opening(style), earlier))

    def _write(self, context: Context, prompt: Tokens, earlier: list[Tokens]) -> Iterator[str]:
        reply: Tokens = []
        while True:
            (logits,) = context.run(prompt + reply, scored=1).logits
            token = self._chooser.choose(logits, reply, earlier)
            if token is None:
                return
            reply.append(token)
            yield self._texts[token]

    def _trunk(self, script: Script) -> Tokens:
        first = max(len(script.exchanges) - _MIN_EXCHANGES, 0) // _WINDOW_JUMP * _WINDOW_JUMP
        history: Tokens = []
        for said, reply in reversed(script.exchanges[first:]):
            lines = self.format.user_line(said) + (self.format.robot_line(reply) if reply else [])
            if len(lines) + len(history) > _MAX_HISTORY_TOKENS:
                break
            history = lines + history
        return self.format.header(script.robot_name, script.situation) + history
