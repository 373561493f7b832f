"""The order of a training run: a list of optimiser steps, the same for the same recipe."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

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

Step = list[list[TokenTree]]

_CLOSING_SHARE = 0.3
_NEUTRAL_SHARE = 0.05


def plan_steps(data: Path, recipe: Recipe, prompt: PromptFormat) -> Iterator[tuple[float, Step]]:
    """Yield each step with the share of the run that lies before it."""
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

    def stage(part: list[Dialogue], start: float, end: float) -> Iterator[tuple[float, Step]]:
        trees = [build_tree(dialogue, prompt, distractors, rng) for dialogue in part]
        batches = group_by_length(trees, recipe.batch_tokens, rng)
        for first in range(0, len(batches), recipe.batches_per_step):
            done = start + (end - start) * first / len(batches)
            yield done, batches[first : first + recipe.batches_per_step]

    yield from stage(dialogues[:cut], 0, 1 - _CLOSING_SHARE)
    # The robot's own manner comes last, where it is not trained away again.
    written = written_dialogues()[: recipe.dialogues]
    closing = dialogues[cut:] + written + vary(written, rng)
    # After other talk too, so that "who are you?" has its answer at any turn.
    answered = [d for d in corpus + written if d.exchanges[-1].reply and len(d.exchanges) <= 2]
    closing += [splice(_as_context(rng.choice(answered)), dialogue) for dialogue in written]
    yield from stage(closing, 1 - _CLOSING_SHARE, 1)


def _as_context(dialogue: Dialogue) -> Dialogue:
    return Dialogue(tuple(replace(exchange, style=None) for exchange in dialogue.exchanges))
