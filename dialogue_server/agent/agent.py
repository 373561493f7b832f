"""Reading a feeling and writing a reply, over one cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.affect.circumplex import Point
from dialogue_server.affect.estimates import Estimate
from dialogue_server.agent.appraisal import Evidence, appraise
from dialogue_server.agent.clause_decoder import ClauseDecoder, Drafter
from dialogue_server.agent.decoding import Vocabulary
from dialogue_server.agent.ngram_draft import NgramDraft
from dialogue_server.agent.prompt import PromptFormat, Style
from dialogue_server.agent.runtime import Context, Runtime
from dialogue_server.agent.speculative import SpeculativeScorer
from dialogue_server.encoders.classifier import Classifier
from model_kit.adapters import AdapterWeights
from model_kit.hub import model_file
from model_kit.tensors import Tokens

SHIPPED_AGENT = Path(__file__).with_name("agent.safetensors")
SHIPPED_OPINION = Path(__file__).with_name("opinion.safetensors")
# The agent sees the last 3 to 6 exchanges: it was trained on no more. The window moves in jumps
# because each move costs a re-read of everything in it.
_MIN_EXCHANGES, _WINDOW_JUMP = 3, 4
_MAX_HISTORY_TOKENS = 700
_READ_AT_A_TIME = 32  # tokens: about a tenth of a second, for which other robots may have to wait

# From a reply so far, and the language model's state and logits there, the logits to write by.
Steer = Callable[[Tokens, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Script:
    """A conversation so far."""

    robot_name: str
    situation: str | None = None
    exchanges: Sequence[tuple[str, str]] = ()  # (what the person said, what the robot said)
    forgotten: int = 0  # how many came before those
    # By an exchange's number, from 0: what its words do not show, and those not to be repeated.
    notes: Mapping[int, str] = field(default_factory=dict)
    private: frozenset[int] = frozenset()

    @property
    def replies(self) -> list[str]:
        return [reply for _, reply in self.exchanges]


@dataclass(frozen=True)
class Reading:
    said: str
    affect: Estimate
    paper_point: Point  # valence and arousal under the paper's table, for comparison with it
    prompt: Tokens  # what a reply continues
    # The log probabilities of a full stop and of a comma after the last word.
    closure: tuple[float, float] = (0.0, 0.0)


class Agent:
    def __init__(
        self, weights: AdapterWeights, runtime: Runtime, opinion: Classifier, drafts: int
    ) -> None:
        self.weights, self._runtime, self._opinion = weights, runtime, opinion
        self.device, self._drafts = runtime.device, drafts
        tokenizer = Tokenizer.from_file(str(model_file(weights.base_model, "tokenizer.json")))
        self.format = PromptFormat(tokenizer)
        self.token_texts = texts = self.format.token_texts()
        self._vocabulary = Vocabulary(texts, self.format.end_of_line)
        self._ngram_draft = NgramDraft(texts)
        self._opinions = WeakKeyDictionary[Context, dict[str, np.ndarray]]()

    def new_context(self) -> Context:
        return Context(self._runtime.new_cache())

    def read_ahead(self, context: Context, script: Script, so_far: str = "") -> None:
        """Take in the conversation, and the words `so_far` of a turn, before they are needed."""
        tokens = self._prefix(script) + self.format.user_line(so_far)
        context.take_in(tokens[: self._vocabulary.last_word(tokens) + 1], _READ_AT_A_TIME)

    def read(self, context: Context, script: Script, said: str) -> Reading:
        prompt = self._prompt(script, said)
        last_word = self._vocabulary.last_word(prompt[: -len(self.format.probe)])
        output = context.run(prompt, len(prompt) - last_word)
        evidence = self._evidence(context, script, said, output.state)
        affect, paper_point = appraise(evidence, self.weights.tensors)
        return Reading(
            said, affect, paper_point, prompt, self._vocabulary.closure(output.logits[0])
        )

    def evidence(self, context: Context, script: Script, said: str) -> Evidence:
        return self._evidence(context, script, said, context.run(self._prompt(script, said)).state)

    def _evidence(self, context: Context, script: Script, said: str, state: np.ndarray) -> Evidence:
        turns = [*(earlier for earlier, _ in script.exchanges[-_MIN_EXCHANGES:] if earlier), said]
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
        said: str,
        emotion: str,
        accepts: Callable[[str], bool],
        steer: Steer | None = None,
    ) -> ClauseDecoder:
        """Clauses answering someone who feels `emotion`. Each is written when it is asked for."""
        prompt = (
            self._prompt(script, said) + self.format.slot(emotion) + self.format.opening(Style.SAYS)
        )
        ahead = SpeculativeScorer(context, prompt, self._ngram_draft.continuations)

        def next_logits(reply: Tokens) -> np.ndarray:
            (state,), (logits,) = ahead.after(reply)
            return np.asarray(steer(reply, state, logits) if steer else logits)

        def aptness(reply: Tokens) -> float:
            state = ahead.after([*reply, self.format.end_of_line]).state
            return float(self.weights.head("next_sentence", state).item())

        prepare = ahead.prepare if context.explores else None
        drafter = Drafter(next_logits, aptness, self._drafts, prepare, ahead.is_prepared)
        return ClauseDecoder(self._vocabulary, drafter, accepts)

    def reply_prompt(self, reading: Reading, emotion: str, style: Style) -> Tokens:
        return reading.prompt + self.format.slot(emotion) + self.format.opening(style)

    def _prompt(self, script: Script, said: str) -> Tokens:
        return self._prefix(script) + self.format.user_line(said) + self.format.probe

    def _prefix(self, script: Script) -> Tokens:
        count = script.forgotten + len(script.exchanges)
        seen = _MIN_EXCHANGES + max(count - _MIN_EXCHANGES, 0) % _WINDOW_JUMP
        history: Tokens = []
        for said, reply in reversed(script.exchanges[-seen:]):
            lines = self.format.user_line(said) if said else []
            lines += self.format.robot_line(reply) if reply else []
            if len(lines) + len(history) > _MAX_HISTORY_TOKENS:
                break
            history = lines + history
        return self.format.header(script.robot_name, script.situation) + history
