"""Dialogues as the tokens that serving would read, and those in passes of about one size."""

import random
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dialogue_server.training.writer.dialogues import WrittenDialogue
from dialogue_server.writers.default.prompt import ChatFormat
from model_kit.tensors import Tokens

UNTAUGHT_TOKEN = -1
_PASS_TOKENS, _MOST_TOKENS = 330, 640  # each keeps 3 MB for the way back


class Lesson(NamedTuple):
    """One dialogue, after the instructions."""

    header: tuple[int, ...]
    tokens: Tokens
    targets: np.ndarray  # for each token, the next one's index among the writable, if it is taught
    has_tools: bool


def lesson_of(chat: ChatFormat, dialogue: WrittenDialogue) -> Lesson:
    """A long dialogue loses its first turns."""
    turns: list[list[tuple[int, bool]]] = []
    for number, turn in enumerate(dialogue.turns):
        first = len(chat.question(turn.said, turn.notes))
        end = first + len(chat.reply(turn.reply, turn.calls)) * (number not in dialogue.untaught)
        turns.append([(token, first <= n < end) for n, token in enumerate(chat.exchange(*turn))])
    while len(turns) > 1 and sum(map(len, turns)) > _MOST_TOKENS:
        del turns[0]
    tokens, taught = map(np.array, zip(*chain(*turns), strict=True))
    indices = np.searchsorted(chat.writable, tokens).clip(max=len(chat.writable) - 1)
    targets = np.where(taught & (chat.writable[indices] == tokens), indices, UNTAUGHT_TOKEN)[1:]
    length = np.flatnonzero(targets != UNTAUGHT_TOKEN).max(initial=0) + 1
    header = tuple(chat.header(dialogue.header, dialogue.tools))
    return Lesson(header, tokens[:length].tolist(), targets[:length], bool(dialogue.tools))


def in_passes(lessons: Sequence[Lesson], rng: random.Random) -> list[list[Lesson]]:
    """A pass reads each of its headers once, so those with the same tools go together."""
    passes: list[list[Lesson]] = [[]]
    for lesson in sorted(rng.sample(lessons, len(lessons)), key=_tools_of):
        if passes[-1] and _tokens_in([*passes[-1], lesson]) > _room_for(lesson):
            passes.append([])
        passes[-1].append(lesson)
    return rng.sample(passes, len(passes))


def taught_in(lessons: Iterable[Lesson]) -> int:
    return sum(int((lesson.targets != UNTAUGHT_TOKEN).sum()) for lesson in lessons)


def _tools_of(lesson: Lesson) -> tuple[int, ...]:
    return lesson.header if lesson.has_tools else ()


def _room_for(lesson: Lesson) -> int:
    return _MOST_TOKENS if lesson.has_tools else _PASS_TOKENS


def _tokens_in(lessons: list[Lesson]) -> int:
    headers = {lesson.header for lesson in lessons}
    return sum(map(len, headers)) + sum(len(lesson.tokens) for lesson in lessons)
