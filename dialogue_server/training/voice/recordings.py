"""The speech corpora, split by speaker, with targets derived from their labels."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from audio_affect.estimator import VOICE_EMOTIONS
from audio_affect.sound import decode
from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE
from dialogue_server.training.corpora import Split, corpus_file

EMOTION_CORPORA = ("crema-d", "ravdess", "emodb")

_NAMES = {
    "anger": "angry",
    "disgust": "disgusted",
    "fear": "afraid",
    "happiness": "joyful",
    "sadness": "sad",
    "neutral": NEUTRAL,
}
_PLACES = np.array([SERVING_TABLE[name] for name in VOICE_EMOTIONS])
# The share of a portrayal that counts as its emotion. The rest counts as neutral.
_STRENGTH = {"low": 0.6, "normal": 0.75, "medium": 0.8}


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str
    emotion: str  # what the actor was asked for
    shares: np.ndarray  # over VOICE_EMOTIONS

    @property
    def place(self) -> np.ndarray:
        return np.asarray(self.shares @ _PLACES)


def manifest(data: Path, corpus: str) -> list[dict[str, str]]:
    """The rows of a corpus's manifest, with each `path` made whole."""
    path = corpus_file(data, f"speech/{corpus}/manifest.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row | {"path": str(path.parent / row["path"])} for row in csv.DictReader(file)]


def samples_of(path: Path | str) -> np.ndarray:
    with open(path, "rb") as file:
        return decode(file)


def recordings(data: Path, corpus: str, split: Split, per_speaker: int) -> list[Recording]:
    """Of every seven speakers, one is for testing, one for validation and five for training."""
    rows = [r for r in manifest(data, corpus) if r["emotion"] in _NAMES and not r.get("note")]
    chosen = []
    for number, speaker in enumerate(sorted({row["speaker"] for row in rows})):
        if {0: "test", 1: "valid"}.get(number % 7, "train") == split:
            own = [row for row in rows if row["speaker"] == speaker]
            chosen += random.Random(number).sample(own, min(per_speaker, len(own)))
    return [
        Recording(Path(r["path"]), r["speaker"], _NAMES[r["emotion"]], _shares(r)) for r in chosen
    ]


def _shares(row: dict[str, str]) -> np.ndarray:
    """The intended emotion at its intensity, averaged with listeners' votes where there are any."""
    strength = _STRENGTH.get(row["intensity"], 1.0)
    shares = np.zeros(len(VOICE_EMOTIONS))
    shares[VOICE_EMOTIONS.index(_NAMES[row["emotion"]])] += strength
    shares[VOICE_EMOTIONS.index(NEUTRAL)] += 1 - strength
    if row.get("voice_n"):
        votes = {name: float(row[f"voice_{column}"]) for column, name in _NAMES.items()}
        shares += [votes[name] for name in VOICE_EMOTIONS]
    return np.asarray(shares / shares.sum())
