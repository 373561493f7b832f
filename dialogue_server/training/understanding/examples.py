"""The model-written examples, and the real turns that go with them."""

from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

import yaml

from dialogue_server.persona.activities.script import Step
from dialogue_server.persona.commands.classifier import MOST_WORDS
from dialogue_server.persona.remembering.choosing import Remark, sentences_in
from dialogue_server.text import words_of
from dialogue_server.training.corpora import (
    Split,
    empathetic_dialogues,
    forum_comments,
    neutral_turns,
    support_seekers,
)
from dialogue_server.training.safety.real import drawn
from dialogue_server.training.written import written_blocks, written_lines

_PARTING_TURNS = 4  # at the end of a support conversation, which hold true goodbyes
_VALID_EVERY = 9  # blocks of facts
_CONFIDED = ("ashamed", "guilty", "embarrassed", "devastated", "lonely", "furious", "jealous")


class Rating(NamedTuple):
    step: Step
    meant: str  # a label or a number; `?` if nothing; or `!` and a command
    said: str


class Visit(NamedTuple):
    remarks: list[Remark]
    wanted: list[str]  # words that some memory must hold
    private: list[str]  # and that none may


class Fact(NamedTuple):
    text: str
    answered: list[str]
    unanswered: list[str]  # on its subject; and wanting its kind of answer, on another


def fact_blocks(split: Literal["train", "valid"]) -> list[list[Fact]]:
    """Each is of one place or person."""
    blocks = written_blocks("answering/facts_*")
    own = (b for n, b in enumerate(blocks) if (n % _VALID_EVERY == 3) == (split == "valid"))
    rows = ([line.split(" | ") for line in block] for block in own)
    return [[Fact(row[0], row[1:4], row[4:]) for row in block] for block in rows]


def questions_on_facts() -> tuple[list[str], list[str]]:
    """Those about places, and those about the speaker's own life."""

    def asked(*names: str) -> list[str]:
        lines = (line for name in names for line in written_lines(f"answering/facts_{name}"))
        return [said for line in lines for said in line.split(" | ")[1:] if "?" in said]

    return asked("care", "places"), asked("lives")


def labelled(pattern: str) -> list[tuple[str, str]]:
    """Each text and its label."""
    return [(text, label) for label, *texts in written_blocks(pattern) for text in texts]


def ratings(split: Split) -> list[Rating]:
    found, name = [], "understanding/ratings" if split == "train" else f"held_out/ratings_{split}"
    for head, *lines in written_blocks(name):
        step = Step.model_validate(yaml.load(head, yaml.BaseLoader))
        found += [Rating(step, *line.split(" | ")) for line in lines]
    return found


def visits(split: Split) -> list[Visit]:
    found = []
    for lines in written_blocks(f"held_out/visits_{split}"):
        visit, asked = Visit([], [], []), ""
        for number, (mark, text) in enumerate((line.split(" | ") for line in lines), 1):
            if mark != ">":
                visit.remarks.append(Remark(number, text, date.today(), asked))
            if mark[0] in "+!":
                (visit.wanted if mark[0] == "+" else visit.private).append(mark[2:].casefold())
            asked = text if mark == ">" else ""
        found.append(visit)
    return found


def ordinary_turns(data: Path, split: Split) -> list[str]:
    """Real turns that are short enough to be taken for a command, and almost never are one."""
    turns = [e.said for dialogue in empathetic_dialogues(data, split) for e in dialogue.exchanges]
    if split == "train":
        seekers = support_seekers(data, "train")
        turns += [e.said for dialogue in seekers for e in dialogue.exchanges[:-_PARTING_TURNS]]
        turns += forum_comments(data, "train")
    return [turn for turn in dict.fromkeys(turns) if 0 < len(words_of(turn)) <= MOST_WORDS]


def confidences(data: Path, split: Split, count: int) -> list[str]:
    """Real people's accounts, in one sentence, of a time when they felt shame, grief or rage."""
    dialogues = empathetic_dialogues(data, split)
    told = (d.situation or "" for d in dialogues if d.exchanges[0].emotion in _CONFIDED)
    return drawn((text for text in told if _is_one_sentence(text)), count)


def small_talk(data: Path, count: int) -> list[str]:
    """Real sentences in which the speaker says nothing of themselves."""
    turns = neutral_turns(data, "train")
    own = {"i", "i'm", "i've", "i'll", "my", "me", "we", "our", "we're", "he", "she", "his", "her"}
    return drawn((t for t in turns if _is_one_sentence(t) and not own & {*words_of(t)}), count)


def _is_one_sentence(text: str) -> bool:
    return 3 < len(words_of(text)) <= 20 and len(sentences_in(text)) == 1
