"""Noticing a command. A bag of words reads every turn, and the encoder only a few."""

import re
import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import get_args

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax

from dialogue_server.persona.commands.names import Command
from dialogue_server.persona.heads import Heads
from dialogue_server.text import words_of

COMMANDS: tuple[Command, ...] = get_args(Command)
LABELS = (*COMMANDS, "none")
MOST_WORDS = 28  # a longer turn is a story, whatever it quotes
BUCKETS = 2**14
_WORDING_WEIGHT = 0.5
# The least probability of each. Those that cannot be undone need more.
_SURE, _SURE_WHEN_ASKED = 0.65, 0.5
_COSTLY: dict[Command, float] = {"goodbye": 0.9, "forget": 0.8, "forget_all": 0.9}
_LIKELY_WHEN_ASKED = ("skip", "stop", "repeat")


def without_name(said: str, robot_name: str) -> str:
    """It could be any word, so the classifier never sees it."""
    return re.sub(rf"(?i)(?<!\w){re.escape(robot_name)}(?![\w'])", "", said)


def wording(texts: Sequence[str], buckets: int = BUCKETS) -> csr_matrix:
    """Hashed words and pairs of them, where the text's ends count as words."""
    rows = []
    for text in texts:
        words, end = words_of(text), "?" if text.rstrip().endswith("?") else "."
        terms = (*words, *map(" ".join, pairwise(("^", *words, end))))
        rows.append(sorted({zlib.crc32(t.encode(errors="replace")) % buckets for t in terms}))
    values = [len(row) ** -0.5 for row in rows for _ in row]
    starts = np.cumsum([0, *map(len, rows)])
    return csr_matrix((values, [n for row in rows for n in row], starts), (len(rows), buckets))


def suspicion(heads: Heads, texts: Sequence[str]) -> np.ndarray:
    """The first look's probability that each is some command."""
    return np.asarray(1 - heads.probs("commands.wording", wording(texts))[:, -1])


def command_probs(heads: Heads, text: str) -> np.ndarray | None:
    """For each of `LABELS`, if it gets a second look."""
    if not 0 < len(words_of(text)) <= MOST_WORDS:
        return None
    first = heads.linear("commands.wording", wording([text]))[0]
    if 1 - softmax(first)[-1] < heads.tensors["commands.gate"]:
        return None
    second = heads.linear("commands", heads.vectors([text]))[0]
    return np.asarray(softmax(second + _WORDING_WEIGHT * first))


def command_in(heads: Heads, said: str, robot_name: str, asked: bool = False) -> Command | None:
    if (probs := command_probs(heads, without_name(said, robot_name))) is None:
        return None
    best = COMMANDS[probs[:-1].argmax()]
    least = _SURE_WHEN_ASKED if asked and best in _LIKELY_WHEN_ASKED else _COSTLY.get(best, _SURE)
    return best if probs[:-1].max() >= least else None
