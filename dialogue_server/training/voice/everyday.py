"""Real people who are not acting: children reading aloud, and adults saying one word."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dialogue_server.training.corpora import corpus_file

CHILDREN, LONE_WORDS = "speechocean-children", "lone-words"
Part = Literal["train", "valid", "test"]

# Speakers are dealt out in tens. More of the lone words' are for testing, as each says so few.
_VALID, _TEST = (4,), {CHILDREN: (1, 6), LONE_WORDS: (1, 3, 6, 8)}


@dataclass(frozen=True)
class Said:
    path: Path
    speaker: str
    text: str
    age: float | None
    part: Part


def everyday(data: Path, corpus: str, part: Part | None = None) -> list[Said]:
    path = corpus_file(data, f"speech/{corpus}/clips.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    parts: dict[str, Part] = {
        speaker: "test" if n % 10 in _TEST[corpus] else "valid" if n % 10 in _VALID else "train"
        for n, speaker in enumerate(sorted({row["speaker"] for row in rows}))
    }
    return [
        Said(
            path.parent / row["file"],
            row["speaker"],
            row["text"],
            float(row["age"]) if row.get("age") else None,
            parts[row["speaker"]],
        )
        for row in rows
        if part in (None, parts[row["speaker"]])
    ]
