"""Fitting the reranker over the frozen extractor. A CPU is quickest."""

import logging
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dialogue_server.causality.extractor import Extractor
from dialogue_server.causality.lines import Line
from dialogue_server.causality.reranker import MEMBERS, Candidates, candidates_of, member_shifts
from dialogue_server.training.causes.batches import padded
from dialogue_server.training.causes.cases import Case, clause_spans, overlaps, reccon, reman
from dialogue_server.training.causes.subject_cases import SubjectComposer
from dialogue_server.training.corpora import empathetic_dialogues
from dialogue_server.training.learner import Learner
from model_kit.layers import Array, Layers
from model_kit.tensors import Tensors

log = logging.getLogger(__name__)
_NEVER = -1e4  # a logit
_LOOSE = 0.02  # how far a composed case holds to the extractor's scores; a corpus's has 1


@dataclass(frozen=True)
class RerankerRecipe:
    steps: int = 500
    rate: float = 3e-3
    decay: float = 0.1
    dropout: float = 0.3
    composed: int = 8000  # cases
    # How many of each corpus's conversations or passages are read.
    dialogues: int = 800
    reccon: int = 400
    reman: int = 60
    batch: tuple[int, int] = (32, 12)  # composed, and from RECCON or REMAN


class Labels(NamedTuple):
    """For each clause, after one axis for the batch."""

    logits: Array  # the extractor's
    cause: Array
    ranked: Array  # whether a cause must come above it
    line_is_cause: Array
    line_weight: Array  # 0 where its line has no label
    anchor: Array


Example = tuple[Candidates, Labels]


def examples_of(
    extractor: Extractor, read: Callable[[str], Line], cases: Iterable[Case]
) -> Iterator[Example]:
    for case in cases:
        for feeling in case.feelings:
            texts = case.lines[: feeling.line + 1]
            lines, speakers = [*map(read, texts)], case.speakers[: len(texts)]
            spans = [clause_spans(t, line.clauses) for t, line in zip(texts, lines, strict=True)]
            felt = [n for n, span in enumerate(spans[-1]) if overlaps(span, [feeling.span])]
            if not felt:
                continue
            logits = extractor.logits(lines, speakers, felt).max(0)
            rows = [
                (
                    overlaps(span, feeling.causes.get(line, [])),
                    line in feeling.ranked,
                    line in feeling.causes,
                    (line not in feeling.unknown) / len(own),
                    _LOOSE if feeling.ranked else 1,
                )
                for line, own in enumerate(spans)
                for span in own
            ]
            columns = np.column_stack([logits, rows]).astype(np.float32).T
            yield candidates_of(lines, speakers, logits), Labels(*columns[:, None])


def loss(net: Layers, member: int, examples: list[Example]) -> Tensor:
    inputs, answers = zip(*examples, strict=True)
    candidates, labels = Candidates(*_stacked(inputs)), Labels(*_stacked(answers))
    logits = labels.logits + member_shifts(net, member, candidates)
    # A line is a cause if any clause of it is.
    line_logits = torch.where(candidates.own_line > 0, logits[:, None], _NEVER).amax(2)
    cross_entropy = functional.binary_cross_entropy_with_logits
    lines = cross_entropy(line_logits, labels.line_is_cause, labels.line_weight, reduction="sum")
    drift = cross_entropy(logits, labels.logits.sigmoid(), labels.anchor, reduction="sum")
    rivals, causes = (
        torch.where(among > 0, logits, _NEVER).logsumexp(1)
        for among in (labels.ranked, labels.ranked * labels.cause)
    )
    ranking = (rivals - causes)[(labels.ranked * labels.cause).any(1)].sum()
    total: Tensor = (lines + drift + ranking) / len(examples)
    return total


def _stacked(batches: Iterable[tuple[np.ndarray, ...]]) -> list[Tensor]:
    fields = zip(*batches, strict=True)
    return [torch.from_numpy(padded([array[0] for array in arrays])) for arrays in fields]


def gather_examples(
    recipe: RerankerRecipe, extractor: Extractor, data: Path
) -> list[list[Example]]:
    """The composed ones, and the corpora's, which keep what the extractor already does well."""
    rng, read = random.Random(0), cache(extractor.read)
    composer = SubjectComposer(empathetic_dialogues(data, "train"), recipe.dialogues, rng)
    composed = (composer.case() for _ in range(recipe.composed))
    marked = reccon(data, "train")[: recipe.reccon] + reman(data, "train")[: recipe.reman]
    return [[*examples_of(extractor, read, cases)] for cases in (composed, marked)]


def fit_reranker(recipe: RerankerRecipe, stocks: list[list[Example]]) -> Tensors:
    tensors: Tensors = {}
    for member in range(MEMBERS):
        torch.manual_seed(member)
        net, rng, losses = Learner("cpu", recipe.dropout), random.Random(member), []
        loss(net, member, stocks[0][:1])  # which makes the weights
        weights = [*net.tensors.values()]
        optimiser = torch.optim.AdamW(weights, recipe.rate, weight_decay=recipe.decay, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, recipe.steps)
        for _ in range(recipe.steps):
            drawn = zip(stocks, recipe.batch, strict=True)
            parts = [loss(net, member, rng.choices(stock, k=size)) for stock, size in drawn]
            total = torch.stack(parts).sum()
            torch.autograd.backward(total)
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            losses.append(total.item())
        log.info("Reranker %d of %d  loss %.3f", member + 1, MEMBERS, np.mean(losses[-50:]))
        tensors |= {name: tensor.numpy() for name, tensor in net.trained_tensors().items()}
    return tensors
