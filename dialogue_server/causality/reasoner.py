"""Steering each step of a reply by the turn's causality graphs."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.causality import equations
from dialogue_server.causality.concepts import is_function_word
from dialogue_server.causality.explanation import Step
from dialogue_server.causality.finder import Finding
from dialogue_server.causality.scene import ROLES, Scene, scene_of, words_of_scene
from dialogue_server.causality.vectors import WordVectors
from model_kit.layers import Layers
from model_kit.tensors import Tensors, Tokens, load_tensors, save_tensors

SHIPPED_REASONER = Path(__file__).with_name("reasoner.safetensors")
# In nats, for cause concepts. A writer that takes the likeliest token would pass over one that
# people often say, for want of any one place where it is the likeliest.
EAGERNESS = 3.0
_SHOWN_WEIGHT = 0.002


@dataclass(frozen=True)
class ReasonerWeights:
    tensors: Tensors
    variant: str
    reads: str  # the identities of the agent and the extractor whose states it learned from

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, metadata = load_tensors(path, "causes")
        return cls(tensors, metadata["variant"], metadata["reads"])

    def save(self, path: Path) -> None:
        halved = {name: tensor.astype(np.float16) for name, tensor in self.tensors.items()}
        halved["common_tokens"] = self.tensors["common_tokens"].astype(np.int32)
        save_tensors(path, "causes", halved, {"variant": self.variant, "reads": self.reads})


class Reasoner:
    def __init__(
        self,
        weights: ReasonerWeights,
        form: PromptFormat,
        vectors: WordVectors,
        layers: Callable[[Tensors], Layers] = Layers,
    ) -> None:
        self.net, self.paths = layers(weights.tensors), equations.VARIANTS[weights.variant]
        self.form, self.vectors, self.texts = form, vectors, form.token_texts()
        self.common = weights.tensors["common_tokens"].astype(int)
        of_common = vectors.of([self.texts[token] for token in self.common])
        self.table = equations.word_table(self.net, self.net.put(of_common))

    def guide(self, finding: Finding, eagerness: float = EAGERNESS) -> "Guide | None":
        return Guide(self, finding, eagerness) if finding.clauses else None


class _Taken(NamedTuple):
    probs: np.ndarray
    spellings: list[tuple[Tokens, float]]  # of longer concepts, with what each gave its next token
    gate: float
    weights: np.ndarray


class Guide:
    """For one turn. It must be asked about a reply before any reply that continues it."""

    def __init__(self, reasoner: Reasoner, finding: Finding, eagerness: float) -> None:
        scene = scene_of(finding, reasoner.vectors)
        self._reasoner, self._scene = reasoner, Scene(*map(reasoner.net.put, scene))
        self._thought = equations.think(reasoner.net, self._scene, reasoner.paths)
        self._words = words_of_scene(finding)
        self._spellings = spell(self._words, reasoner.form)
        self._firsts = np.array([tokens[0] for tokens in self._spellings])
        self._long = [n for n, tokens in enumerate(self._spellings) if len(tokens) > 1]
        # "Canada" begins as "can", and a bonus for it would turn "I can't" into "I canada".
        disguised = np.array([is_function_word(reasoner.texts[t].strip()) for t in self._firsts])
        self._eagerness = eagerness * (scene.roles == ROLES.index("cause")) * ~disguised
        self._taken: dict[tuple[int, ...], _Taken] = {}

    def __call__(self, reply: Tokens, state: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Equation 20, as log probabilities."""
        reasoner, net = self._reasoner, self._reasoner.net
        decoder = equations.decoder_state(net, net.put(state[None]), self._thought)
        probs = np.exp(logits - logits.max())
        fluency = np.log(probs[self._firsts] / probs.sum() + 1e-30)
        (shifts,) = net.fetch(equations.shifts(net, decoder, reasoner.table, self._thought))
        probs[reasoner.common] *= np.exp(shifts)
        gate, weights = 0.0, np.zeros(len(self._words))
        if reasoner.paths.explicit:
            said = np.isin(self._firsts, reply)
            scores = equations.concept_logits(
                net, self._scene, self._thought, decoder, net.put(fluency), net.put(said)
            )
            scores = scores + net.put(self._eagerness * ~said)
            gates, rows = equations.gate_and_weights(net, decoder, scores)
            gate, weights = gates.item(), net.fetch(rows[0])
        # As far as the last token began a concept, this one must go on with it.
        spellings = self._unfinished(reply)
        free = max(1 - sum(prob for _, prob in spellings), 0)
        probs *= free * (1 - gate) / probs.sum()
        np.add.at(probs, self._firsts, free * gate * weights)
        for tokens, prob in spellings:
            probs[tokens[0]] += prob
        spellings += [(self._spellings[n], free * gate * weights[n]) for n in self._long]
        self._taken[tuple(reply)] = _Taken(probs, spellings, gate, weights)
        return np.asarray(np.log(probs + 1e-30))

    def steps(self, reply: Tokens) -> list[Step]:
        steps = []
        for count, token in enumerate(reply):
            taken = self._taken[tuple(reply[:count])]
            weights: dict[str, float] = defaultdict(float)
            for word, weight in zip(self._words, taken.weights.tolist(), strict=True):
                weights[word] += weight
            shown = {word: round(w, 3) for word, w in weights.items() if w >= _SHOWN_WEIGHT}
            text = self._reasoner.texts[token]
            steps.append(Step(token=text, gate=round(taken.gate, 4), weights=shown))
        return steps

    def _unfinished(self, reply: Tokens) -> list[tuple[Tokens, float]]:
        if not reply:
            return []
        before, last = self._taken[tuple(reply[:-1])], reply[-1]
        return [
            (tokens[1:], prob / (before.probs[last] + 1e-30))
            for tokens, prob in before.spellings
            if tokens[0] == last and len(tokens) > 1
        ]


def spell(words: list[str], form: PromptFormat) -> list[Tokens]:
    known = {word: form.word(word) for word in set(words)}
    return [known[word] for word in words]
