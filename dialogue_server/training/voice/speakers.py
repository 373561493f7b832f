"""`empathos train speakers`: the directions in which voices differ most from person to person."""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from audio_affect.features import VoiceFeatures
from audio_affect.speaker import Voiceprints, likeness, vowel_summary
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.degradation import CLEAN, NEAR
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import VALID_FOLD, Recording, drawn
from dialogue_server.training.voice.strangers import plain_recordings

_EACH_SPEAKER, _COMPONENTS, _DISCRIMINANTS, _SHRINKAGE = 5, 300, 48, 0.05
# Of other people's voices: how many may pass for the person's when faint, and when far.
_PASSING = (0.25, 0.12)
_ENROLLED, _TRIALS = 2, 4000

People = dict[str, list[VoiceFeatures]]


def train_speakers(
    library: Library, clips: list[Recording], data: Path
) -> tuple[Voiceprints, Figures]:
    """With how often a validation speaker's own voice would be taken for another's."""
    clips = drawn(clips, _EACH_SPEAKER)
    lessons = [clip for clip in clips if clip.fold != VALID_FOLD] + plain_recordings(data)
    valid = [clip for clip in clips if clip.fold == VALID_FOLD] + plain_recordings(data, "valid")
    prints = Voiceprints(_discriminants(_people(library, lessons, [CLEAN, NEAR])))
    same, other = _trials(prints, _people(library, valid, [CLEAN]))
    prints.tensors["likeness"] = needed = np.quantile(other, 1 - np.array(_PASSING))
    faint, far = (float(np.mean(same < least)) for least in needed)
    return prints, {"own voice missed": {"faint": faint, "far": far}}


def _people(library: Library, clips: list[Recording], takes: list[str]) -> People:
    library.prepare(clips, takes)
    people: People = defaultdict(list)
    for clip in clips:
        people[clip.person] += filter(None, (library.features(clip, take) for take in takes))
    return {person: own for person, own in people.items() if len(own) > _ENROLLED}


def _discriminants(people: People) -> dict[str, np.ndarray]:
    groups = [np.array([vowel_summary(sound) for sound in own]) for own in people.values()]
    rows = np.concatenate(groups)
    mean, scale = rows.mean(0), rows.std(0) + 1e-3
    scale[-3:] /= 8  # or the encoder's many numbers would drown the three of pitch
    basis = randomized_svd((rows - mean) / scale, _COMPONENTS, random_state=0)[2].T / scale[:, None]
    points = [(group - mean) @ basis for group in groups]
    within = np.cov(np.concatenate([own - own.mean(0) for own in points]).T)
    within += _SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    directions = eigh(np.cov(np.array([own.mean(0) for own in points]).T), within)[1]
    return {"mean": mean, "projection": basis @ directions[:, -_DISCRIMINANTS:]}


def _trials(prints: Voiceprints, people: People) -> tuple[np.ndarray, np.ndarray]:
    """The likeness of a person's next clip to their earlier ones, and of another person's."""
    voices = [[prints.direction(sound) for sound in own] for own in people.values()]
    rng, same, other = random.Random(0), [], []
    for _ in range(_TRIALS):
        own, anothers = rng.sample(voices, 2)
        latest, *earlier = rng.sample(own, _ENROLLED + 1)
        same.append(likeness(latest, earlier))
        other.append(likeness(rng.choice(anothers), earlier))
    return np.array(same), np.array(other)
