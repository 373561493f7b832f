"""Fit the default writer's adapters: `empathos train writer`."""

import logging
import random
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from dialogue_server.training.checkpoint import Checkpoint
from dialogue_server.training.writer.corrections import corrected_dialogues
from dialogue_server.training.writer.dialogues import WrittenDialogue, writer_dialogues
from dialogue_server.training.writer.lessons import Lesson, read_dialogues
from dialogue_server.training.writer.recipe import WriterRecipe
from dialogue_server.training.writer.student import Student
from dialogue_server.writers.default.base import ADAPTED, BaseModel
from dialogue_server.writers.default.graph import first_adapted
from dialogue_server.writers.default.model import Model
from model_kit.adapters import AdapterWeights
from model_kit.heap import give_back_freed_memory
from model_kit.tensors import Tensors

log = logging.getLogger(__name__)

_WARM_UP_STEPS, _STEPS_PER_CHECKPOINT = 6, 10
_HELD_OUT_EVERY = 30  # dialogues


def untrained(recipe: WriterRecipe) -> AdapterWeights:
    base, rng = BaseModel.named(recipe.base_model), np.random.default_rng(recipe.seed)
    shapes = {name: weight.shape for name, weight in base.layer(0).items()}
    tensors: Tensors = {}
    for number in range(first_adapted(base), base.layers):
        for name in ADAPTED:
            outputs, inputs = shapes[name]
            down = rng.uniform(-1, 1, (recipe.rank, inputs)) / inputs**0.5
            tensors[f"{number}.{name}.down"] = down.astype(np.float32)
            tensors[f"{number}.{name}.up"] = np.zeros((outputs, recipe.rank), np.float32)
    return AdapterWeights(recipe.base_model, tensors)


class Losses(NamedTuple):
    """The mean negative log-likelihood of held-out replies' tokens."""

    before: float
    after: float


def train_writer(
    recipe: WriterRecipe, out: Path, device: str, cache: Path, threads: int
) -> tuple[Path, Losses]:
    random.Random(recipe.seed).shuffle(dialogues := writer_dialogues(recipe.files))
    drawn = dialogues[: recipe.dialogues] + corrected_dialogues(recipe.corrections)
    taught = [dialogue for n, dialogue in enumerate(drawn) if n % _HELD_OUT_EVERY]
    weights, losses = teach(taught, drawn[::_HELD_OUT_EVERY], recipe, out, device, cache, threads)
    weights.save(out / "writer.safetensors", "writer")
    return out / "writer.safetensors", losses


def teach(
    taught: list[WrittenDialogue],
    held_out: list[WrittenDialogue],
    recipe: WriterRecipe,
    work: Path,
    device: str,
    cache: Path,
    threads: int,
) -> tuple[AdapterWeights, Losses]:
    start = recipe.start_from
    weights = AdapterWeights.load(start, "writer") if start else untrained(recipe)
    for name in (name for name in weights.tensors if name.endswith(".up")):
        weights.tensors[name] = recipe.start_strength * weights.tensors[name]
    prefix, read = read_dialogues(
        held_out + taught,
        lambda: Model(weights, "cpu", cache, threads),
        weights.base_model,
        work / "read",
    )
    give_back_freed_memory()
    tests, lessons = [*chain(*read[: len(held_out)])], [*chain(*read[len(held_out) :])]
    rng, student = random.Random(recipe.seed), Student(weights, prefix, device)

    @torch.no_grad()
    def score() -> float:
        batches = _batches(tests, recipe.batch_replies)
        return float(np.mean([student.loss(batch).item() for batch in batches]))

    before = score()
    order = [each for _ in range(recipe.epochs) for each in rng.sample(lessons, len(lessons))]
    _fit(student, _batches(order, recipe.batch_replies), recipe, work)
    tensors = {name: tensor.cpu().numpy() for name, tensor in student.trained_tensors().items()}
    return AdapterWeights(weights.base_model, tensors), Losses(before, score())


def _fit(student: Student, batches: list[list[Lesson]], recipe: WriterRecipe, out: Path) -> None:
    adapters = [*student.adapters.values()]
    optimiser = torch.optim.AdamW(adapters, betas=(0.9, 0.98), fused=True)
    checkpoint = Checkpoint(out / "writer.pt", recipe.model_dump_json(), student, optimiser)
    losses = []
    for step in range(checkpoint.resume(), len(batches)):
        schedule = min((step + 1) / _WARM_UP_STEPS, (1 - step / len(batches)) / 0.8, 1)
        optimiser.param_groups[0]["lr"] = recipe.rate * schedule
        torch.autograd.backward(loss := student.loss(batches[step]))
        nn.utils.clip_grad_norm_(adapters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == len(batches):
            checkpoint.save(step + 1)
            log.info("Step %d of %d  loss %.3f", step + 1, len(batches), np.mean(losses))
            losses.clear()


def _batches(lessons: list[Lesson], size: int) -> list[list[Lesson]]:
    return [lessons[first : first + size] for first in range(0, len(lessons), size)]
