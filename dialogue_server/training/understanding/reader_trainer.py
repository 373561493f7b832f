"""`empathos train reader`: teach a cross-encoder how people ask, and what is a near miss."""

import logging
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Encoding
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification

from dialogue_server.agent.network import AdaptedNetwork
from dialogue_server.encoders.embedder import LAYERS, VectorSource
from dialogue_server.persona.reader import BASE_MODEL, SHIPPED_READER, pair_tokenizer
from dialogue_server.training.checkpoint import Checkpoint
from dialogue_server.training.precision import quick_dtype
from dialogue_server.training.safety.writer_talk import writer_talk
from dialogue_server.training.understanding.examples import Fact, fact_blocks
from dialogue_server.training.written import EXAMPLES, written_blocks, written_lines
from model_kit.adapters import AdapterWeights
from model_kit.tensors import Tensors

log = logging.getLogger(__name__)

_RANK, _BATCH = 8, 16
_TALK_TO_A_TOOL = 2  # turns
_RATE, _WARM_UP_STEPS, _STEPS_PER_CHECKPOINT = 5e-4, 15, 50
_UNPUNCTUATED = 0.2  # as people type, and as a recogniser sometimes writes


class Pair(NamedTuple):
    said: str
    text: str
    fits: bool


class _Network(AdaptedNetwork):
    def __init__(self, frozen_layers: int, device: str) -> None:
        whole = AutoModelForSequenceClassification.from_pretrained(BASE_MODEL)
        super().__init__(whole.base_model.to(quick_dtype(device)), _RANK, frozen_layers)
        self.classifier = whole.classifier.requires_grad_(False)

    def logits(self, pairs: list[Encoding]) -> Tensor:
        def padded(part: str) -> Tensor:
            rows = [torch.tensor(getattr(pair, part), device=self.model.device) for pair in pairs]
            return nn.utils.rnn.pad_sequence(rows, batch_first=True)

        states = self.model(padded("ids"), padded("attention_mask"), padded("type_ids"))
        logits: Tensor = self.classifier(states.last_hidden_state.float())[:, 0]
        return logits


def train_reader(out: Path, embedder: VectorSource, device: str) -> Path:
    rng, tensors = random.Random(0), Tensors()
    facts, tools = _pairs(fact_blocks("train"), embedder, rng), _tool_pairs(rng)
    for task, pairs, frozen_layers, epochs in (("facts", facts, 6, 1), ("tools", tools, 4, 2)):
        torch.manual_seed(0)
        network = _Network(frozen_layers, device).to(device).eval()
        batches = [batch for _ in range(epochs) for batch in _batches(pairs, rng)]
        _fit(network, batches, out / f"{task}.pt")
        tensors |= {f"{task}.{n}": t.cpu().numpy() for n, t in network.trained_tensors().items()}
    AdapterWeights(BASE_MODEL, tensors).save(path := out / SHIPPED_READER.name, "reader")
    return path


def _fit(network: _Network, batches: list[list[tuple[Encoding, bool]]], kept_in: Path) -> None:
    adapters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(adapters, fused=True)
    checkpoint = Checkpoint(kept_in, str(len(batches)), network, optimiser)
    losses = []
    for step in range(checkpoint.resume(), len(batches)):
        schedule = min((step + 1) / _WARM_UP_STEPS, (1 - step / len(batches)) / 0.8, 1)
        optimiser.param_groups[0]["lr"] = _RATE * schedule
        logits = network.logits([pair for pair, _ in batches[step]])
        wanted = torch.tensor([answers for _, answers in batches[step]]).to(logits)
        torch.autograd.backward(loss := functional.binary_cross_entropy_with_logits(logits, wanted))
        nn.utils.clip_grad_norm_(adapters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == len(batches):
            checkpoint.save(step + 1)
            log.info("Step %d of %d  loss %.3f", step + 1, len(batches), np.mean(losses))
            losses.clear()


def _tool_pairs(rng: random.Random) -> list[Pair]:
    """Each request is also put with another tool of its setting."""
    pairs, talk = [], [exchange.said for exchange in writer_talk("train")]
    for path in sorted(EXAMPLES.glob("answering/tools_*.txt")):
        blocks = written_blocks(f"answering/{path.stem}")
        for purpose, *lines in blocks:
            others = [other for other, *_ in blocks if other != purpose]
            for mark, said in (line.split(" ", 1) for line in lines):
                pairs.append(Pair(said, purpose, mark == "+"))
                pairs += [Pair(said, rng.choice(others), False)] if mark == "+" else []
            pairs += [Pair(said, purpose, False) for said in rng.sample(talk, _TALK_TO_A_TOOL)]
    return pairs


def _pairs(blocks: list[list[Fact]], embedder: VectorSource, rng: random.Random) -> list[Pair]:
    """The wrong texts are those that retrieval would offer."""

    def by_likeness(turns: list[str], texts: list[str]) -> list[list[str]]:
        asked, told = (np.split(embedder.vectors(t), len(LAYERS), 1)[-1] for t in (turns, texts))
        cosines = asked @ told.T / np.linalg.norm(told, axis=1)
        return [[texts[number] for number in np.argsort(-row)] for row in cosines]

    pairs = []
    for block in blocks:
        for fact in block:
            pairs += [Pair(said, fact.text, True) for said in fact.answered]
            pairs += [Pair(said, fact.text, False) for said in fact.unanswered]
        others = [
            (said, fact.text)
            for fact in block
            for said in rng.sample(fact.answered + fact.unanswered, 2)
        ]
        ranked = by_likeness([said for said, _ in others], [fact.text for fact in block])
        for (said, own), texts in zip(others, ranked, strict=True):
            pairs.append(Pair(said, next(text for text in texts if text != own), False))
    talk = written_lines("answering/talk")
    ranked = by_likeness(talk, [fact.text for block in blocks for fact in block])
    return pairs + [Pair(said, texts[0], False) for said, texts in zip(talk, ranked, strict=True)]


def _batches(pairs: list[Pair], rng: random.Random) -> list[list[tuple[Encoding, bool]]]:
    """Of like length, so that little is spent on padding."""
    tokenizer = pair_tokenizer(BASE_MODEL)
    encoded = [
        (tokenizer.encode(said.rstrip("?.") if rng.random() < _UNPUNCTUATED else said, text), right)
        for said, text, right in pairs
    ]
    encoded.sort(key=lambda pair: len(pair[0]) + rng.random())
    batches = [encoded[first : first + _BATCH] for first in range(0, len(encoded), _BATCH)]
    return rng.sample(batches, len(batches))
