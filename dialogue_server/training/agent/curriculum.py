"""The order of a training run: a list of optimiser steps, the same for the same recipe."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.training.agent.mixture import splice, vary
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.sequences import TokenTree, build_tree, group_by_length
from dialogue_server.training.corpora import (
    Dialogue,
    empathetic_dialogues,
    neutral_dialogues,
    written_dialogues,
)


class Step(NamedTuple):
    batches: list[list[TokenTree]]
    schedule: float  # the share of the full learning rate
    polishing: bool


_WARM_UP_SHARE = 0.02
_CLOSING_SHARE = 0.3
_POLISH_SHARE = 0.4
_NEUTRAL_SHARE = 0.05


def plan_steps(data: Path, recipe: Recipe, prompt: PromptFormat) -> Iterator[Step]:
    rng = random.Random(recipe.seed)
    everything = empathetic_dialogues(data, "train")
    rng.shuffle(everything)
    corpus = everything[: recipe.dialogues]
    # An opening alone teaches the affect heads at a fifth of a whole dialogue's cost.
    corpus += [
        Dialogue((replace(dialogue.exchanges[0], reply=None, style=None),))
        for dialogue in everything[recipe.dialogues :][: recipe.openings]
    ]
    neutral = neutral_dialogues(data)[: round(len(corpus) * _NEUTRAL_SHARE)]
    distractors = [exchange for d in corpus for exchange in d.exchanges if exchange.style]
    dialogues = [d for _ in range(recipe.epochs) for d in vary(corpus + neutral, rng)]
    cut = round(len(dialogues) * (1 - _CLOSING_SHARE))

    def stage(
        part: list[Dialogue], start: float, end: float, polishing: bool = False
    ) -> Iterator[Step]:
        trees = [build_tree(dialogue, prompt, distractors, rng) for dialogue in part]
        batches = group_by_length(trees, recipe.batch_tokens, rng)
        for first in range(0, len(batches), recipe.batches_per_step):
            done = start + (end - start) * first / len(batches)
            rate = min((done + 1e-3) / _WARM_UP_SHARE, (1 - done) / 0.8, 1.0)
            yield Step(batches[first : first + recipe.batches_per_step], rate, polishing)

    yield from stage(dialogues[:cut], 0, 1 - _CLOSING_SHARE)
    written = written_dialogues()[: recipe.dialogues]
    yield from stage(_closing(dialogues[cut:], written, rng), 1 - _CLOSING_SHARE, 1)
    # The written examples are few, and need a stage of their own, over the schedule's end again.
    # Some of the corpus goes with them, so that it is not forgotten.
    reminders = rng.sample(dialogues[:cut], min(len(written), cut))
    spliced = [splice(rng.choice(written), dialogue) for dialogue in written]
    yield from stage(
        written + vary(written, rng) + spliced + reminders, 1 - _POLISH_SHARE, 1, polishing=True
    )


def _closing(corpus: list[Dialogue], written: list[Dialogue], rng: random.Random) -> list[Dialogue]:
    """What the corpus cannot teach comes last, where it is not trained away again.

    Its speakers keep one feeling throughout, so two thirds of these dialogues give only their first
    exchange, as earlier talk on another subject. The written examples give the robot's own manner.
    """
    asides = [replace(d.exchanges[0], style=None) for d in corpus[1::3] + corpus[2::3] + written]
    rng.shuffle(asides)
    supply = cycle(asides)

    def after_asides(dialogue: Dialogue) -> Dialogue:
        return splice(Dialogue(tuple(islice(supply, rng.randint(1, 4)))), dialogue)

    whole = [after_asides(d) if rng.random() < 0.4 else d for d in corpus[::3]]
    return whole + written + [*map(after_asides, written + vary(written, rng))]
