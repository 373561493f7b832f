"""The order of a training run: a list of optimiser steps, the same for the same recipe."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.training.agent.mixture import vary
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.sequences import TokenTree, build_tree, group_by_length
from dialogue_server.training.corpora import Dialogue, empathetic_dialogues, neutral_turns
from dialogue_server.training.written import rewritten, written_dialogues
from model_kit.errors import SetupError


class Step(NamedTuple):
    batches: list[list[TokenTree]]
    schedule: float  # the share of the full learning rate


_WARM_UP_SHARE = 0.02
_NEUTRAL_SHARE = 0.08
_LAST_STAGE_SHARE = 0.1  # of the corpus, so that it is not forgotten


def plan_steps(data: Path, recipe: Recipe, prompt: PromptFormat) -> Iterator[Step]:
    """The corpus; then the written examples, twice. What comes last is not trained away again."""
    rng = random.Random(recipe.seed)
    everything = empathetic_dialogues(data, "train")
    rng.shuffle(everything)
    unused = everything[recipe.skip :]
    if not unused:
        raise SetupError(f"--skip leaves none of the corpus's {len(everything)} dialogues.")
    corpus = unused[: recipe.dialogues]
    distractors = [exchange.reply for d in corpus for exchange in d.exchanges if exchange.reply]
    # An opening alone teaches the affect heads at a third of a whole dialogue's cost.
    corpus += [d.opening() for d in unused[recipe.dialogues :][: recipe.openings]]
    neutral = rng.sample(turns := neutral_turns(data, "train"), len(turns))
    corpus += map(Dialogue.neutral, neutral[: round(len(corpus) * _NEUTRAL_SHARE)])
    dialogues = [d for _ in range(recipe.epochs) for d in vary(corpus, rng)]
    cut = round(len(dialogues) * (1 - _LAST_STAGE_SHARE))

    def stage(part: list[Dialogue], start: float, end: float) -> Iterator[Step]:
        trees = [build_tree(dialogue, prompt, distractors, rng) for dialogue in part]
        batches = group_by_length(trees, recipe.batch_tokens, rng)
        for first in range(0, len(batches), recipe.batches_per_step):
            done = start + (end - start) * first / len(batches)
            rate = min((done + 1e-3) / _WARM_UP_SHARE, (1 - done) / 0.7, 1.0)
            yield Step(batches[first : first + recipe.batches_per_step], rate)

    def share(examples: list[Dialogue]) -> list[Dialogue]:
        return rng.sample(examples, round(len(examples) * recipe.written))

    if not recipe.written:
        yield from stage(dialogues, 0, 1)
        return
    yield from stage(dialogues[:cut], 0, 0.35)
    written, doubled = share(written_dialogues()), share(rewritten(everything))
    yield from stage(vary(written + doubled, rng), 0.35, 0.7)
    own_only = [Dialogue((replace(d.exchanges[0], style=None),)) for d in doubled]
    yield from stage(vary(written + own_only, rng) + dialogues[cut:], 0.7, 1)
