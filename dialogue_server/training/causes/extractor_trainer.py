"""Fine-tuning the cause extractor: adapters in a sentence encoder, and the layers above it."""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from dialogue_server.agent.network import AdaptedNetwork
from dialogue_server.causality.extractor import word_tokenizer
from dialogue_server.causality.pairs import Pairs, cause_logits, start_logits
from dialogue_server.training.causes.batches import NO_LABEL, Batch, Text, padded, prepare
from dialogue_server.training.causes.cases import Case, reccon, reman
from dialogue_server.training.causes.weak_cases import Composer, situation_case
from dialogue_server.training.checkpoint import Checkpoint
from dialogue_server.training.corpora import empathetic_dialogues, neutral_turns
from dialogue_server.training.learner import Learner
from model_kit.adapters import AdapterWeights

log = logging.getLogger(__name__)
_STEPS_PER_CHECKPOINT, _WARM_UP_STEPS = 50, 40
_LENGTHS = (12, 18, 28, 48)  # texts of like length go together, so that little is spent on padding
_NEVER = -1e4  # a logit


@dataclass(frozen=True)
class ExtractorRecipe:
    steps: int = 450
    adapter_rate: float = 6e-4
    head_rate: float = 8e-4
    dropout: float = 0.15
    # Cases of each kind in a step.
    reccon: int = 6
    reman: int = 1
    situations: int = 1
    composed: int = 24
    seed: int = 0


class ExtractorNetwork(AdaptedNetwork):
    """Starts from the second opinion's adapters, which know emotions already."""

    def __init__(self, start: AdapterWeights, dropout: float, device: str) -> None:
        model = AutoModel.from_pretrained(start.base_model, add_pooling_layer=False)
        downs = {name: tensor for name, tensor in start.tensors.items() if name.endswith(".down")}
        lowest = min(int(name.split(".")[3]) for name in downs)
        super().__init__(model, len(next(iter(downs.values()))), lowest)
        self.net, self._device = Learner(device, dropout), device
        self.load_trained_tensors({name: torch.tensor(t) for name, t in start.tensors.items()})
        self.to(device)
        self.centre, self.spread = self._tensor(np.zeros(1)).float(), 1.0
        tokenize = word_tokenizer(start.base_model)
        self._prepare = lru_cache(50_000)(lambda text: prepare(text, tokenize))

    def trained_tensors(self) -> dict[str, Tensor]:
        return super().trained_tensors() | self.net.trained_tensors()

    def batch(self, cases: list[Case]) -> Batch:
        batch = Batch()
        for case in cases:
            batch.add(case, [*map(self._prepare, case.lines)])
        return batch

    @torch.no_grad()
    def start(self, batch: Batch) -> None:
        """These encoders put all texts close together. Standardised, the rest can learn at once."""
        clauses, _ = self._read(batch.texts)
        self.centre, self.spread = clauses.mean(0), clauses.std(0).mean().item()
        self.loss(batch)  # which makes the weights

    def logits(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Of each clause causing each feeling, in any of its clauses; and the splitter's loss."""
        clauses, splitting = self._read(batch.texts)
        rows = ([row for array in part for row in array] for part in zip(*batch.pairs, strict=True))
        logits = cause_logits(self.net, clauses, Pairs(*(self._tensor(padded(r)) for r in rows)))
        ends = np.cumsum([len(pairs.emotion) for pairs in batch.pairs])
        sizes = np.diff(ends, prepend=0)
        groups = ends[:, None] - np.minimum(np.arange(1, sizes.max() + 1), sizes[:, None])
        return logits[self._tensor(groups)].amax(1), splitting

    def loss(self, batch: Batch) -> Tensor:
        logits, splitting = self.logits(batch)
        labels, lines = (self._tensor(padded(p, NO_LABEL)) for p in (batch.labels, batch.lines))
        # A line is a cause if any clause of it is.
        inside = lines[:, None] == torch.arange(int(lines.max()) + 1).to(lines)[:, None]
        line_logits = torch.where(inside, logits[:, None], _NEVER).amax(2)
        line_labels = torch.where(inside, labels[:, None], NO_LABEL).amax(2)
        return _loss(logits, labels) + _loss(line_logits, line_labels) + splitting

    def _read(self, texts: list[Text]) -> tuple[Tensor, Tensor]:
        sizes = np.searchsorted(_LENGTHS, [len(text.tokens) for text in texts])
        clauses, starts, labels, owners = [], [], [], []
        for group in (np.flatnonzero(sizes == size) for size in np.unique(sizes)):
            some = [texts[number] for number in group]
            tokens = self._tensor(padded([np.array(text.tokens) for text in some]))
            states = self.model(tokens, attention_mask=tokens != 0).last_hidden_state
            states = (states - self.centre) / self.spread
            pooled = self._tensor(padded([text.pooling for text in some])) @ states
            clauses.append(
                pooled[self._tensor(padded([np.ones(len(t.spans), bool) for t in some]))]
            )
            owners += [number for number in group for _ in texts[number].spans]
            starts.append(start_logits(self.net, states).flatten())
            labels.append(self._tensor(padded([text.starts for text in some], NO_LABEL)).flatten())
        in_order = self._tensor(np.argsort(owners, kind="stable"))
        return torch.cat(clauses)[in_order], _loss(torch.cat(starts), torch.cat(labels))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    known = labels != NO_LABEL
    losses = functional.binary_cross_entropy_with_logits(logits, labels * known, reduction="none")
    return (losses * known).sum() / known.sum().clamp(min=1)


def _steps(recipe: ExtractorRecipe, data: Path) -> Iterator[list[Case]]:
    rng, corpus = random.Random(recipe.seed), empathetic_dialogues(data, "train")
    # RECCON's held-out dialogues are in DailyDialog's training split too.
    held_out = reccon(data, "valid") + reccon(data, "test")
    taken = {_letters(line) for case in held_out for line in case.lines}
    neutral = [turn for turn in neutral_turns(data, "train") if _letters(turn) not in taken]
    composer = Composer(corpus, [turn for turn in neutral if len(turn) < 120], rng)
    dialogues, passages = (_endless(read(data, "train"), rng) for read in (reccon, reman))
    while True:
        yield [
            *(next(dialogues) for _ in range(recipe.reccon)),
            *(next(passages) for _ in range(recipe.reman)),
            *(situation_case(rng.choice(corpus), rng) for _ in range(recipe.situations)),
            *composer.cases(recipe.composed),
        ]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def _endless(cases: list[Case], rng: random.Random) -> Iterator[Case]:
    while True:
        yield from rng.sample(cases, len(cases))


def fit_extractor(
    recipe: ExtractorRecipe, start: AdapterWeights, data: Path, out: Path, device: str
) -> AdapterWeights:
    torch.manual_seed(recipe.seed)
    network, steps = ExtractorNetwork(start, recipe.dropout, device), _steps(recipe, data)
    network.start(network.batch(next(steps)))
    adapters = [p for p in network.model.parameters() if p.requires_grad]
    heads = [*network.net.tensors.values()]
    groups = ((adapters, recipe.adapter_rate), (heads, recipe.head_rate))
    optimiser = torch.optim.AdamW([{"params": p, "rate": rate} for p, rate in groups], fused=True)
    checkpoint = Checkpoint(out / "extractor.checkpoint", repr(recipe), network, optimiser)
    done, losses = checkpoint.resume(), []
    network.train()
    for step, cases in zip(range(recipe.steps), steps, strict=False):
        if step < done:
            continue
        torch.manual_seed(step)
        left = 1 - (step + 0.5) / recipe.steps
        for group in optimiser.param_groups:
            group["lr"] = group["rate"] * min((step + 0.5) / _WARM_UP_STEPS, left / 0.8, 1)
        loss = network.loss(network.batch(cases))
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(adapters + heads, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == recipe.steps:
            checkpoint.save(step + 1)
            log.info("Step %d of %d  loss %.3f", step + 1, recipe.steps, np.mean(losses))
            losses.clear()
    tensors = {name: tensor.cpu().numpy() for name, tensor in network.trained_tensors().items()}
    tensors |= {"centre": network.centre.cpu().numpy(), "spread": np.array([network.spread])}
    return AdapterWeights(start.base_model, tensors | {"threshold": np.array([0.5])})
