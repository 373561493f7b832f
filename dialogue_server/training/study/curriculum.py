"""Optimiser steps that each pair a study's turns with the agent's original data."""

import random
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.prompt import PromptFormat, Style
from dialogue_server.training.agent.curriculum import Step, plan_steps
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.sequences import TokenTree, group_by_length
from dialogue_server.training.study.lessons import Lesson

_WARM_UP_STEPS = 3
_CONTEXT_RATE = 0.5  # so that a lesson is tied to its words, and not to what came before them


def lesson_tree(lesson: Lesson, prompt: PromptFormat, with_context: bool) -> TokenTree:
    """Only the label and the reply are learned. The person's own words are never a target."""
    tree, script = TokenTree(), lesson.script
    prefix = tree.grow(-1, prompt.header(script.robot_name, script.situation))
    for said, reply in script.exchanges if with_context else ():
        prefix = tree.grow(prefix, prompt.user_line(said) if said else [])
        prefix = tree.grow(prefix, prompt.robot_line(reply) if reply else [])
    probe = tree.grow(prefix, prompt.user_line(lesson.said) + prompt.probe)
    if lesson.emotion:
        tree.probes.append((probe, EMOTIONS.index(lesson.emotion)))
    if lesson.reply:
        colon = tree.grow(probe, prompt.slot(lesson.slot) + prompt.opening(Style.SAYS))
        tree.predicted += range(colon + 1, tree.grow(colon, prompt.body(lesson.reply)) + 1)
    return tree


def plan_study_steps(
    lessons: list[Lesson], data: Path, recipe: Recipe, prompt: PromptFormat
) -> Iterator[Step]:
    rng = random.Random(recipe.seed)
    original = plan_steps(data, recipe.model_copy(update={"epochs": 1}), prompt)
    batches = []
    for _ in range(recipe.epochs):
        trees = [lesson_tree(each, prompt, _needs_context(each, rng)) for each in lessons]
        batches += group_by_length(trees, recipe.batch_tokens, rng)
    for number, (batch, step) in enumerate(zip(batches, cycle(original))):
        rate = min((number + 1) / _WARM_UP_STEPS, 1 - number / len(batches))
        yield Step([batch, *step.batches], rate)


def _needs_context(lesson: Lesson, rng: random.Random) -> bool:
    """A short answer, such as "not really", means nothing without its question."""
    return len(lesson.said.split()) < 5 or rng.random() < _CONTEXT_RATE
