"""Fit the default writer's adapters: `empathos train writer`."""

import hashlib
import logging
import random
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from dialogue_server.persona.understanding import Understanding
from dialogue_server.training.checkpoint import Checkpoint
from dialogue_server.training.writer.dialogues import WrittenDialogue, drawn_dialogues
from dialogue_server.training.writer.lessons import Lesson, in_passes, lesson_of, taught_in
from dialogue_server.training.writer.recipe import WriterRecipe
from dialogue_server.training.writer.student import Student
from dialogue_server.writers.default.base import ADAPTED, BaseModel
from dialogue_server.writers.default.graph import first_adapted
from dialogue_server.writers.default.prompt import ChatFormat
from model_kit.adapters import AdapterWeights
from model_kit.heap import give_back_freed_memory
from model_kit.tensors import Tensors

log = logging.getLogger(__name__)

_WARM_UP_STEPS, _STEPS_PER_CHECKPOINT = 6, 10
_HELD_OUT_EVERY = 80  # dialogues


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
    recipe: WriterRecipe, understanding: Understanding, out: Path, device: str
) -> tuple[Path, Losses]:
    drawn = drawn_dialogues(recipe.files, recipe.dialogues, recipe.seed, understanding)
    taught = [dialogue for n, dialogue in enumerate(drawn) if n % _HELD_OUT_EVERY]
    weights, losses = teach(taught, drawn[::_HELD_OUT_EVERY], recipe, out, device)
    weights.save(out / "writer.safetensors", "writer")
    return out / "writer.safetensors", losses


def teach(
    taught: list[WrittenDialogue],
    held_out: list[WrittenDialogue],
    recipe: WriterRecipe,
    work: Path,
    device: str,
) -> tuple[AdapterWeights, Losses]:
    start = recipe.start_from
    weights = AdapterWeights.load(start, "writer") if start else untrained(recipe)
    rng, chat = random.Random(recipe.seed), ChatFormat(weights.base_model)
    lessons, tests = ([lesson_of(chat, each) for each in part] for part in (taught, held_out))
    student = Student(weights, chat, device)
    give_back_freed_memory()

    @torch.no_grad()
    def score() -> float:
        passes = in_passes(tests, random.Random(0))
        return sum(student.loss(each).item() for each in passes) / taught_in(tests)

    before, size = score(), recipe.passes_per_step
    passes = [each for _ in range(recipe.epochs) for each in in_passes(lessons, rng)]
    _fit(student, [passes[n : n + size] for n in range(0, len(passes), size)], recipe, work)
    tensors = {name: tensor.cpu().numpy() for name, tensor in student.trained_tensors().items()}
    return AdapterWeights(weights.base_model, tensors), Losses(before, score())


def _fit(
    student: Student, steps: list[list[list[Lesson]]], recipe: WriterRecipe, out: Path
) -> None:
    adapters = [*student.adapters.values()]
    optimiser = torch.optim.AdamW(adapters, betas=(0.9, 0.98), fused=True)
    taught = repr([lesson.tokens for passes in steps for lesson in chain(*passes)])
    settings = recipe.model_dump_json() + hashlib.sha256(taught.encode()).hexdigest()
    checkpoint = Checkpoint(out / "writer.pt", settings, student, optimiser)
    losses = []
    for step in range(checkpoint.resume(), len(steps)):
        schedule = min((step + 1) / _WARM_UP_STEPS, (1 - step / len(steps)) / 0.8, 1)
        optimiser.param_groups[0]["lr"] = recipe.rate * schedule
        count = taught_in(chain(*steps[step]))
        for lessons in steps[step]:
            torch.autograd.backward(loss := student.loss(lessons) / count)
            losses.append(loss.item() * len(steps[step]))
        nn.utils.clip_grad_norm_(adapters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        give_back_freed_memory()  # or passes of unlike sizes would leave the heap ever larger
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == len(steps):
            checkpoint.save(step + 1)
            log.info("Step %d of %d  loss %.3f", step + 1, len(steps), np.mean(losses))
            losses.clear()
