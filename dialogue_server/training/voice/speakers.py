"""`empathos train speakers`: the directions in which voices differ most from person to person."""

import random
from pathlib import Path

import numpy as np
from scipy.linalg import eigh

from audio_affect.speaker import Voiceprints, likeness, vowel_summary
from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.degradation import VOICES
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import (
    VALID_FOLD,
    Recording,
    by_corpus,
    by_person,
    drawn,
    manifest,
)
from dialogue_server.training.voice.strangers import plain_recordings

_EACH_SPEAKER, _DISCRIMINANTS, _SHRINKAGE = 9, 150, 0.1
_PITCH_WEIGHT = 3  # or the encoder's many numbers would drown the three of pitch
# Of other people's voices: how many may pass for the person's when faint, and when far. Then the
# same, beside a television.
_PASSING = ((0.2, 0.02), (0.05, 0.005))
_ENROLLED, _TRIALS = 2, 20_000
_READERS = "librispeech-sample"


def train_speakers(
    library: Library, clips: list[Recording], data: Path
) -> tuple[Voiceprints, Figures]:
    """With how often a validation speaker's own voice would be taken for another's."""
    clips = drawn(clips, _EACH_SPEAKER)
    lessons = [clip for clip in clips if clip.fold != VALID_FOLD]
    lessons += plain_recordings(data, "train", _EACH_SPEAKER)
    valid = [clip for clip in clips if clip.fold == VALID_FOLD]
    valid += plain_recordings(data, "valid", _EACH_SPEAKER) + _valid_readers(data)
    library.prepare(lessons, [*VOICES])
    library.prepare(valid, ["own"])
    people = [own for take in VOICES for own in _people(library, lessons, take)]
    prints = Voiceprints(_discriminants(people))
    corpora = [_people(library, own, "own") for own in by_corpus(valid).values()]
    same, other = _trials(prints, [people for people in corpora if len(people) > 1])
    prints.tensors["likeness"] = needed = np.quantile(other, 1 - np.array(_PASSING))
    missed = (same < needed[:, :, None]).mean(2).round(3).tolist()
    rooms = zip(("own voice missed", "beside a television"), missed, strict=True)
    return prints, {room: {"faint": faint, "far": far} for room, (faint, far) in rooms}


def _valid_readers(data: Path) -> list[Recording]:
    """Every other one. `empathos evaluate ears` has the rest."""
    rows = manifest(data, _READERS)
    readers = sorted({row["speaker"] for row in rows}, key=int)[1::2]
    return [
        Recording(Path(row["path"]), _READERS, row["speaker"], NEUTRAL, SERVING_TABLE[NEUTRAL])
        for row in rows
        if row["speaker"] in readers
    ]


def _people(library: Library, clips: list[Recording], take: str) -> list[np.ndarray]:
    """For each, a row a clip."""
    people = [
        np.array([vowel_summary(found) for clip in own if (found := library.features(clip, take))])
        for own in by_person(clips).values()
    ]
    return [own for own in people if len(own) > _ENROLLED]


def _discriminants(people: list[np.ndarray]) -> dict[str, np.ndarray]:
    rows = np.concatenate(people)
    mean, scale = rows.mean(0), rows.std(0) + 1e-3
    scale[-3:] /= _PITCH_WEIGHT
    within = np.cov(np.concatenate([own - own.mean(0) for own in people]).T / scale[:, None])
    within += _SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    between = np.cov(np.array([own.mean(0) for own in people]).T / scale[:, None])
    directions = eigh(between, within)[1][:, -_DISCRIMINANTS:]
    return {"mean": mean, "projection": directions / scale[:, None]}


def _trials(prints: Voiceprints, corpora: list[list[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The likeness of a person's next clip to their earlier ones, and of another person's.

    Both are of one corpus, so that its microphone and language do not tell them apart.
    """
    voices = [[[*map(prints.direction, own)] for own in people] for people in corpora]
    rng, same, other = random.Random(0), [], []
    for people in rng.choices(voices, [*map(len, voices)], k=_TRIALS):
        own, anothers = rng.sample(people, 2)
        latest, *earlier = rng.sample(own, _ENROLLED + 1)
        same.append(likeness(latest, earlier))
        other.append(likeness(rng.choice(anothers), earlier))
    return np.array(same), np.array(other)
