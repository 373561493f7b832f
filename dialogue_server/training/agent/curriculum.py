"""The order of a training run: a list of optimiser steps, the same for the same recipe."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.training.agent.mixture import vary
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.sequences import TokenTree, build_tree, group_by_length
from dialogue_server.training.corpora import Dialogue, empathetic_dialogues, neutral_turns
from dialogue_server.training.written import rewritten, written_dialogues


class Step(NamedTuple):
    batches: list[list[TokenTree]]
    schedule: float  # the share of the full learning rate


_WARM_UP_FRACTION, _COOL_DOWN_FRACTION = 0.02, 0.9
_NEUTRAL_FRACTION = 0.15


def plan_steps(data: Path, recipe: Recipe, prompt: PromptFormat) -> Iterator[Step]:
    """Each epoch shuffles the corpus, fresh neutral turns and the written dialogues together."""
    rng = random.Random(recipe.seed)
    everything = rewritten(empathetic_dialogues(data, "train"))
    rng.shuffle(everything)
    # A short run gets most from the conversations that have a robot's replies too.
    everything.sort(key=lambda dialogue: dialogue.exchanges[0].own_reply is None)
    corpus = everything[: recipe.dialogues]
    distractors = [exchange.reply for d in corpus for exchange in d.exchanges if exchange.reply]
    # An opening alone teaches the affect heads at a third of a whole dialogue's cost.
    corpus += [d.opening() for d in everything[recipe.dialogues :][: recipe.openings]]
    neutral, written = neutral_turns(data, "train"), written_dialogues(recipe.written_files)
    for epoch in range(recipe.epochs):
        plain = rng.sample(neutral, min(len(neutral), round(len(corpus) * _NEUTRAL_FRACTION)))
        own = rng.sample(written, round(len(written) * recipe.written))
        dialogues = vary([*corpus, *map(Dialogue.neutral, plain), *own], rng)
        trees = [build_tree(dialogue, prompt, distractors, rng) for dialogue in dialogues]
        batches = group_by_length(trees, recipe.batch_tokens, rng)
        for first in range(0, len(batches), recipe.batches_per_step):
            done = (epoch + first / len(batches)) / recipe.epochs
            rate = min((done + 1e-3) / _WARM_UP_FRACTION, (1 - done) / _COOL_DOWN_FRACTION, 1.0)
            yield Step(batches[first : first + recipe.batches_per_step], rate)
