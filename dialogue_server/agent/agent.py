"""Reading a feeling and writing a reply, over one cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.affect.circumplex import Point
from dialogue_server.affect.estimates import Estimate
from dialogue_server.agent.appraisal import Evidence, appraise
from dialogue_server.agent.classifier import Classifier
from dialogue_server.agent.decoding import Vocabulary
from dialogue_server.agent.prompt import PromptFormat, Style, Tokens
from dialogue_server.agent.runtime import Context, Runtime
from dialogue_server.agent.weights import AgentWeights
from dialogue_server.agent.writer import Drafter, Writer
from model_kit.hub import model_file

# The agent sees the last 3 to 6 exchanges: it was trained on no more. The window moves in jumps
# because each move costs a re-read of everything in it.
_MIN_EXCHANGES, _WINDOW_JUMP = 3, 4
_MAX_HISTORY_TOKENS = 700

# From a reply so far, and the language model's state and logits there, the logits to write by.
Steer = Callable[[Tokens, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Script:
    """A conversation so far."""

    robot_name: str
    situation: str | None = None
    exchanges: Sequence[tuple[str, str]] = ()  # (what the person said, what the robot said)
    forgotten: int = 0  # how many came before those


@dataclass(frozen=True)
class Reading:
    said: str
    affect: Estimate
    paper_place: Point  # valence and arousal under the paper's table, for comparison with it
    prompt: Tokens  # what a reply continues


class Agent:
    def __init__(
        self, weights: AgentWeights, runtime: Runtime, opinion: Classifier, drafts: int
    ) -> None:
        self.weights, self._runtime, self._opinion = weights, runtime, opinion
        self.device, self._drafts = runtime.device, drafts
        tokenizer = Tokenizer.from_file(str(model_file(weights.base_model, "tokenizer.json")))
        self.format = PromptFormat(tokenizer)
        self._vocabulary = Vocabulary(self.format.token_texts(), self.format.end_of_line)
        self._opinions = WeakKeyDictionary[Context, dict[str, np.ndarray]]()

    def new_context(self) -> Context:
        return Context(self._runtime.new_cache())

    def read_ahead(self, context: Context, script: Script) -> None:
        """Take in the conversation so far, so that the next turn need not wait for it."""
        context.run(self._trunk(script))

    def read(self, context: Context, script: Script, said: str) -> Reading:
        affect, paper_place = appraise(self.evidence(context, script, said), self.weights.tensors)
        return Reading(said, affect, paper_place, self._prompt(script, said))

    def evidence(self, context: Context, script: Script, said: str) -> Evidence:
        state = context.run(self._prompt(script, said)).state
        turns = [*(earlier for earlier, _ in script.exchanges[-_MIN_EXCHANGES:]), said]
        known = self._opinions.get(context, {})
        self._opinions[context] = opinions = {
            text: known[text] if text in known else self._opinion.logits(text)
            for text in ([*turns, script.situation] if script.situation else turns)
        }
        return Evidence(
            self.weights.head("emotion", state),
            self.weights.head("circumplex", state),
            [opinions[text] for text in turns],
            opinions[script.situation] if script.situation else None,
        )

    def reply(
        self,
        context: Context,
        script: Script,
        reading: Reading,
        emotion: str,
        allows: Callable[[str], bool],
        steer: Steer | None = None,
    ) -> Writer:
        """Clauses answering someone who feels `emotion`. Each is written when it is asked for."""
        prompt = self.reply_prompt(reading, emotion, Style.SAYS)
        earlier = [reply for _, reply in script.exchanges]

        def next_logits(reply: Tokens) -> np.ndarray:
            (state,), (logits,) = context.run(prompt + reply, scored=1)
            return np.asarray(steer(reply, state, logits) if steer else logits)

        def aptness(reply: Tokens) -> float:
            state = context.run([*prompt, *reply, self.format.end_of_line]).state
            return float(self.weights.head("next_sentence", state).item())

        drafter = Drafter(next_logits, aptness, self._drafts)
        return Writer(self._vocabulary, drafter, earlier, emotion, allows)

    def reply_prompt(self, reading: Reading, emotion: str, style: Style) -> Tokens:
        return reading.prompt + self.format.slot(emotion) + self.format.opening(style)

    def _prompt(self, script: Script, said: str) -> Tokens:
        return self._trunk(script) + self.format.user_line(said) + self.format.probe

    def _trunk(self, script: Script) -> Tokens:
        count = script.forgotten + len(script.exchanges)
        seen = _MIN_EXCHANGES + max(count - _MIN_EXCHANGES, 0) % _WINDOW_JUMP
        history: Tokens = []
        for said, reply in reversed(script.exchanges[-seen:]):
            lines = self.format.user_line(said) + (self.format.robot_line(reply) if reply else [])
            if len(lines) + len(history) > _MAX_HISTORY_TOKENS:
                break
            history = lines + history
        return self.format.header(script.robot_name, script.situation) + history
