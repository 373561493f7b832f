"""Readers for the text corpora, as published or gzipped, laid out as docs/data.md describes."""

import csv
import gzip
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal, Self, TextIO

from dialogue_server.affect.circumplex import NEUTRAL
from model_kit.errors import SetupError

Split = Literal["train", "valid", "test"]


@dataclass(frozen=True)
class Exchange:
    said: str
    emotion: str
    reply: str | None = None  # the one that the next turn answers
    own_reply: str | None = None  # model-written, in the robot's manner


@dataclass(frozen=True)
class Dialogue:
    exchanges: tuple[Exchange, ...]
    situation: str | None = None
    id: str = ""

    @classmethod
    def neutral(cls, said: str) -> Self:
        return cls((Exchange(said, NEUTRAL),))

    def opening(self) -> "Dialogue":
        first = self.exchanges[0]
        return Dialogue((Exchange(first.said, first.emotion),), self.situation, self.id)


def corpus_file(data: Path, *spellings: str) -> Path:
    for relative in spellings:
        if (data / relative).is_file():
            return data / relative
    raise SetupError(
        f"{data / spellings[0]} is missing: get it with `empathos data fetch`, or set --data or "
        "EMPATHOS_DATA to the corpora (see docs/data.md)."
    )


def open_corpus(data: Path, relative: str) -> TextIO:
    path = corpus_file(data, relative, f"{relative}.gz")
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", newline="")
    return path.open(encoding="utf-8-sig", newline="")


def empathetic_dialogues(data: Path, split: Split) -> list[Dialogue]:
    with open_corpus(data, f"text/empatheticdialogues/{split}.csv") as file:
        # Texts hold bare quotation marks, and default quoting would merge rows.
        rows = list(csv.DictReader(file, quoting=csv.QUOTE_NONE))
    dialogues = []
    for name, group in groupby(rows, key=lambda row: row["conv_id"]):
        turns = list(group)
        texts = [_with_commas(turn["utterance"]) for turn in turns]
        exchanges = tuple(
            Exchange(said, turns[0]["context"], reply)
            for said, reply in zip(texts[::2], [*texts[1::2], None], strict=False)
        )
        dialogues.append(Dialogue(exchanges, _with_commas(turns[0]["prompt"]), name))
    return dialogues


def turn_pairs(dialogues: list[Dialogue]) -> list[tuple[str, str]]:
    """Each of the person's turns, and their last one before it, which is empty at the start."""
    return [
        (exchange.said, d.exchanges[number - 1].said if number else "")
        for d in dialogues
        for number, exchange in enumerate(d.exchanges)
    ]


def _with_commas(text: str) -> str:
    return text.replace("_comma_", ",").strip()


def neutral_turns(data: Path, split: Split) -> list[str]:
    """DailyDialog's turns that are labelled neutral.

    Its splits share dialogues, so training gets none of the other two's turns.
    """
    name = "validation" if split == "valid" else split
    with (
        open_corpus(data, f"text/dailydialog/dialogues_{name}.txt") as lines,
        open_corpus(data, f"text/dailydialog/dialogues_emotion_{name}.txt") as labels,
    ):
        turns = [
            _as_typed(text)
            for line, emotions in zip(lines, labels, strict=False)
            for text, emotion in zip(line.split("__eou__"), emotions.split(), strict=False)
            if emotion == "0"
        ]
    if split != "train":
        return turns
    held_out = {*neutral_turns(data, "valid"), *neutral_turns(data, "test")}
    return [turn for turn in dict.fromkeys(turns) if turn not in held_out]


def _as_typed(text: str) -> str:
    """Close up DailyDialog's spaced punctuation, which would give the neutral class away."""
    return re.sub(r" ([.,?!;:])", r"\1", text.replace(" \u2019 ", "'")).strip()


def support_seekers(data: Path, split: Literal["train", "valid"]) -> list[Dialogue]:
    """ESConv's conversations, with only the turns of the person in distress."""
    with open_corpus(data, f"text/esconv/{split}.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["speaker"] == "seeker"]
    return [
        Dialogue(tuple(Exchange(row["text"].strip(), row["emotion"]) for row in turns), id=name)
        for name, turns in groupby(rows, key=lambda row: row["conversation"])
    ]


def forum_comments(data: Path, split: Literal["train", "dev"]) -> list[str]:
    """GoEmotions' texts, with a name where it masks one, since the mask would give them away."""
    with open_corpus(data, f"text/goemotions/{split}.csv") as file:
        return [row["text"].replace("[NAME]", "Sam") for row in csv.DictReader(file)]


def graded_posts(data: Path) -> list[tuple[str, int]]:
    """Posts to a suicide-support forum, each with its grade on the Columbia scale, from 0 to 6."""
    if not any((data / "text/cssrs").glob("posts.csv*")):
        raise SetupError(
            f"{data / 'text/cssrs/posts.csv'} is missing: copy it there by hand (see docs/data.md)."
        )
    with open_corpus(data, "text/cssrs/posts.csv") as file:
        # The publisher's name for the column is "content".
        rows = [(r.get("text") or r.get("content"), r["severity"]) for r in csv.DictReader(file)]
    return [(text, int(float(severity))) for text, severity in rows if text and severity]
