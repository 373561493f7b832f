"""Readers for the text corpora, laid out as docs/models.md describes."""

import csv
import gzip
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.agent.prompt import Style
from model_kit.errors import SetupError

Split = Literal["train", "valid", "test"]


@dataclass(frozen=True)
class Exchange:
    said: str
    emotion: str
    reply: str | None
    style: Style | None  # None: the reply is context, not something to learn to say


@dataclass(frozen=True)
class Dialogue:
    exchanges: tuple[Exchange, ...]
    situation: str | None = None


def corpus_file(data: Path, relative: str) -> Path:
    path = data / relative
    if not path.is_file():
        raise SetupError(
            f"{path} is missing: set --data or EMPATHOS_DATA to the corpora (see docs/models.md)."
        )
    return path


# First-person phrases that are about the other person, not about the listener's life.
_SYMPATHY = re.compile(
    r"\bi(?:'?m| am)(?: (?:so|very|really|truly|terribly|just))* "
    r"(?:sorry|glad|sure|happy (?:for|to hear|you|that)|proud of you)"
    r"|\bi(?: (?:really|sure|certainly|do|totally|completely))* "
    r"(?:hope|bet|see\b(?=[.,!]|$)|understand|hear you|wish you|think you|think (?:it|that)"
    r"|can(?:'?t|not| only)?(?: even)? imagine|imagine|don'?t blame you)"
    r"|\b(?:oh,? my|my (?:goodness|gosh|condolences)|tell me)\b"
)
_OWN_LIFE = re.compile(r"\b(?:i|im|ive|me|my|mine|myself|we|our|us|same here)\b")


def style_of(reply: str) -> Style:
    """Tag a corpus reply by rule. The tag is a training label; nothing is matched when serving."""
    if _OWN_LIFE.search(_SYMPATHY.sub("", reply.lower().replace("\u2019", "'"))):
        return Style.SHARES
    return Style.ASKS if "?" in reply else Style.SAYS


def empathetic_dialogues(data: Path, split: Split) -> list[Dialogue]:
    path = corpus_file(data, f"text/empatheticdialogues/{split}.csv.gz")
    with gzip.open(path, "rt", encoding="utf-8-sig", newline="") as file:
        # Texts hold bare quotation marks, and default quoting would merge rows.
        rows = list(csv.DictReader(file, quoting=csv.QUOTE_NONE))
    dialogues = []
    for _, group in groupby(rows, key=lambda row: row["conv_id"]):
        turns = list(group)
        texts = [turn["utterance"].replace("_comma_", ",").strip() for turn in turns]
        exchanges = tuple(
            Exchange(said, turns[0]["context"], reply, style_of(reply) if reply else None)
            for said, reply in zip(texts[::2], [*texts[1::2], None], strict=False)
        )
        dialogues.append(Dialogue(exchanges, turns[0]["prompt"].replace("_comma_", ",").strip()))
    return dialogues


def neutral_dialogues(data: Path) -> list[Dialogue]:
    """Openings of DailyDialog's training dialogues that are neutral from start to end.

    Their replies play shop assistants and the like, so they are never learned.
    """
    with gzip.open(
        corpus_file(data, "text/dailydialog/dialogues_train.txt.gz"), "rt", encoding="utf-8-sig"
    ) as file:
        lines = file.read().split("\n")
    labels = corpus_file(data, "text/dailydialog/dialogues_emotion_train.txt")
    dialogues: list[Dialogue] = []
    for line, emotions in zip(lines, labels.read_text("utf-8-sig").splitlines(), strict=False):
        texts = [_as_typed(text) for text in line.split("__eou__")[:-1]]
        if set(emotions.split()) == {"0"} and len(texts) >= 3 and len("".join(texts[:3])) < 170:
            first, second = (texts[0], texts[1]), (texts[2], None)
            pairs = (first, second) if len(dialogues) % 2 else ((texts[0], None),)
            dialogues.append(Dialogue(tuple(Exchange(s, NEUTRAL, r, None) for s, r in pairs)))
    return list(dict.fromkeys(dialogues))


def _as_typed(text: str) -> str:
    """Close up DailyDialog's spaced punctuation, which would give the neutral class away."""
    return re.sub(r" ([.,?!;:])", r"\1", text.replace(" \u2019 ", "'")).strip()


def written_lines(name: str) -> list[list[str]]:
    """The blank-line-separated blocks of a file of model-written examples."""
    text = (Path(__file__).with_name("examples") / name).read_text("utf-8")
    return [block.splitlines() for block in text.split("\n\n") if not block.startswith("#")]


def written_dialogues() -> list[Dialogue]:
    def exchange(line: str) -> Exchange:
        emotion, said, reply = line.split(" | ")
        return Exchange(said, emotion, reply, Style.ASKS if "?" in reply else Style.SAYS)

    blocks = written_lines("robot_talk.txt") + written_lines("empathy.txt")
    return [Dialogue(tuple(map(exchange, block))) for block in blocks]
