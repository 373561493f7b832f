"""The speech corpora, in folds by speaker."""

import csv
import math
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from audio_affect.sound import decode
from dialogue_server.affect.circumplex import Point
from dialogue_server.training.corpora import corpus_file
from dialogue_server.training.voice.targets import NAMES, POINTS, heard_probs

EMOTION_CORPORA = ("crema-d", "ravdess", "emodb")
OWN = "own"  # the corpus of a lab's own recordings
# Each test fold has a head that never heard it. The validation fold is for every choice of ours.
VALID_FOLD, TEST_FOLDS = 0, (1, 2, 3, 4, 5)


@dataclass(frozen=True)
class Recording:
    path: Path
    corpus: str
    speaker: str
    emotion: str | None  # what the actor was asked for: one of PORTRAYALS
    point: Point
    probs: tuple[float, ...] | None = None  # how it sounds to listeners, over PORTRAYALS
    sex: str = ""
    age: float | None = None
    words: str = ""
    fold: int | None = None  # without one, it is only ever trained on

    @property
    def person(self) -> str:
        return f"{self.corpus}/{self.speaker}"


def manifest(data: Path, corpus: str) -> list[dict[str, str]]:
    """The rows of a corpus's manifest, with each `path` made whole."""
    path = corpus_file(data, f"speech/{corpus}/manifest.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row | {"path": str(path.parent / row["path"])} for row in csv.DictReader(file)]


def samples_of(path: Path | str, max_seconds: float = math.inf) -> np.ndarray:
    with open(path, "rb") as file:
        return decode(file, max_seconds)


def recordings(data: Path, corpus: str) -> list[Recording]:
    return in_folds([_acted(row, corpus) for row in manifest(data, corpus) if not row.get("note")])


def in_folds(clips: list[Recording]) -> list[Recording]:
    """Speakers are dealt out by sex, so that each fold has both."""
    sexes = {clip.speaker: clip.sex for clip in clips}
    speakers = sorted(sexes, key=lambda speaker: (sexes[speaker], speaker))
    folds = {speaker: number % (len(TEST_FOLDS) + 1) for number, speaker in enumerate(speakers)}
    return [replace(clip, fold=folds[clip.speaker]) for clip in clips]


def by_person(clips: list[Recording]) -> dict[str, list[Recording]]:
    people = defaultdict(list)
    for clip in clips:
        people[clip.person].append(clip)
    return people


def by_corpus(clips: list[Recording]) -> dict[str, list[Recording]]:
    names = dict.fromkeys(clip.corpus for clip in clips)
    return {name: [clip for clip in clips if clip.corpus == name] for name in names}


def for_testing(clips: list[Recording]) -> list[Recording]:
    """Our choices were made on the validation fold, but on none of a lab's own speakers."""
    return [clip for clip in clips if clip.fold in TEST_FOLDS or clip.corpus == OWN]


def drawn(clips: list[Recording], per_speaker: int | None) -> list[Recording]:
    """At most so many of each speaker's. A smaller draw is part of a larger one."""
    return [
        clip
        for person, own in by_person(clips).items()
        for clip in random.Random(person).sample(own, len(own))[:per_speaker]
    ]


def _acted(row: dict[str, str], corpus: str) -> Recording:
    probs = heard_probs(row)
    return Recording(
        Path(row["path"]),
        corpus,
        row["speaker"],
        NAMES[row["emotion"]],
        Point(*(probs @ POINTS).tolist()),
        tuple(probs.tolist()),
        row["sex"],
        float(row["age"]) if row["age"] else None,
        row["transcript"],
    )
