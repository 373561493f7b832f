"""Turns with what each means: model-written conversations, and real ones that a model labelled."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dialogue_server.training.corpora import empathetic_dialogues, support_seekers
from dialogue_server.training.safety.real import fingerprint
from dialogue_server.training.written import written_blocks, written_lines

_VALID_EVERY = 8  # conversations
_COMMON_WORDS = 4  # a shorter turn recurs in conversations that were not the labelled one


class Meant(NamedTuple):
    meaning: str
    said: str
    earlier: tuple[str, ...]  # the person's own turns


Conversations = list[list[Meant]]


def written() -> Conversations:
    blocks = ([line.split(" | ") for line in block] for block in written_blocks("subtext/*"))
    return [_labelled(block) for block in blocks]


def real(data: Path) -> Conversations:
    known = dict(line.split(" | ")[::-1] for line in written_lines("labels/subtext"))
    found = []
    for dialogue in empathetic_dialogues(data, "train") + support_seekers(data, "train"):
        rows = [(known.get(fingerprint(e.said), ""), e.said) for e in dialogue.exchanges]
        turns = [turn for turn in _labelled(rows) if turn.meaning]
        if turns := [turn for turn in turns if len(turn.said.split()) > _COMMON_WORDS]:
            found.append(turns)
    return found


def part(conversations: Conversations, held_out: bool) -> list[Meant]:
    own = (turns for n, turns in enumerate(conversations) if (n % _VALID_EVERY == 0) == held_out)
    return [turn for turns in own for turn in turns]


def _labelled(rows: Iterable[Iterable[str]]) -> list[Meant]:
    turns = list[Meant]()
    for meaning, said in rows:
        turns.append(Meant(meaning, said, tuple(turn.said for turn in turns)))
    return turns
