"""Draws of clean and degraded clips for training one head."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from audio_affect.estimator import TURNS_TO_KNOW, usual_register
from audio_affect.features import Register
from audio_affect.head import WINDOW_STEPS, Design, departure, standardise
from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.training.voice.degradation import CLEAN
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import Recording, by_person
from dialogue_server.training.voice.targets import emotion_target

_CLEAN_FRACTION = 0.12
_LOST_STEPS = 0.1
_SCALED_FROM = 1000  # views


class Batch(NamedTuple):
    rows: Tensor
    heard: Tensor
    summary: Tensor
    probs: Tensor
    points: Tensor


class Batches:
    def __init__(
        self, library: Library, clips: list[Recording], takes: list[str], design: Design, seed: int
    ) -> None:
        self._library, self._takes, self._design = library, takes, design
        self._rng = np.random.default_rng(seed)
        self._kept: dict[tuple[Recording, str], tuple[np.ndarray, np.ndarray]] = {}
        self._registers = {c: found.register for c in clips if (found := library.features(c))}
        self._clips = clips = list(self._registers)
        self._people = by_person(clips)
        # So that a small corpus is not drowned by a large one.
        sizes = Counter(clip.corpus for clip in clips)
        chances = np.array([sizes[clip.corpus] ** -0.5 for clip in clips])
        self._chances = chances / chances.sum()

        views, prosodies = zip(*map(self._example, self._draw(_SCALED_FROM)), strict=True)
        rows = np.concatenate(views, dtype=np.float32)
        self.scaling = {
            "rows_mean": rows.mean(0),
            "rows_scale": rows.std(0) + 1e-3,
            "prosody_mean": np.mean(prosodies, 0),
            "prosody_scale": np.std(prosodies, 0) + 0.1,
        }
        self._typical = {
            person: np.mean([self._view(c, CLEAN)[0].mean(0, np.float32) for c in own], 0)
            for person, own in self._people.items()
        }
        self._others = list(self._typical.values())

    def next(self, size: int, dtype: torch.dtype) -> Batch:
        rng, scaling, clips = self._rng, self.scaling, self._draw(size)
        views, prosodies = zip(*map(self._example, clips), strict=True)
        rows, heard = self._design.padded(list(views))
        heard[:, 1:] *= rng.random(heard[:, 1:].shape) > _LOST_STEPS
        # Each voice is moved part of the way to another person's, which makes new strangers.
        others = [self._others[number] for number in rng.integers(len(self._others), size=size)]
        moves = np.subtract(others, [self._typical[clip.person] for clip in clips])
        mean = scaling["rows_mean"] - rng.random((size, 1), np.float32) * moves
        values, mean, scale = (
            torch.from_numpy(array).to(dtype)
            for array in (rows, mean[:, None], scaling["rows_scale"])
        )
        prosody = standardise(
            np.array(prosodies), scaling["prosody_mean"], scaling["prosody_scale"]
        )
        own = [departure(self._registers[clip], self._usual(clip)) for clip in clips]
        return Batch(
            standardise(values, mean, scale),
            torch.from_numpy(heard).to(dtype),
            torch.from_numpy(np.hstack([prosody, own])),
            torch.from_numpy(np.array([emotion_target(c.emotion, c.probs) for c in clips])),
            torch.tensor([clip.point for clip in clips]),
        )

    def _draw(self, size: int) -> list[Recording]:
        return [self._clips[i] for i in self._rng.choice(len(self._clips), size, p=self._chances)]

    def _example(self, clip: Recording) -> tuple[np.ndarray, np.ndarray]:
        clean = self._rng.random() < _CLEAN_FRACTION
        return self._view(
            clip, CLEAN if clean else self._takes[self._rng.integers(len(self._takes))]
        )

    def _view(self, clip: Recording, take: str) -> tuple[np.ndarray, np.ndarray]:
        if kept := self._kept.get((clip, take)):
            return kept
        features = self._library.features(clip, take) or self._library.features(clip)
        assert features
        start = self._rng.integers(max(len(features.steps) - WINDOW_STEPS, 0) + 1)
        view = self._design.view(features.steps[start : start + WINDOW_STEPS])
        example = view.astype(np.float16, copy=False), features.prosody
        if len(view) == 1:  # steps would fill the memory, and are quick to read again
            self._kept[clip, take] = example
        return example

    def _usual(self, clip: Recording) -> Register | None:
        """From imagined earlier turns, for half the clips.

        Some of these people have felt the same all along, so that a head cannot take a voice
        that has not changed for a neutral one.
        """
        rng, own = self._rng, self._people[clip.person]
        if (chance := rng.random()) < 0.5:
            return None
        if chance < 0.75:
            mood = NEUTRAL if chance < 0.65 else clip.emotion
            own = [other for other in own if other.emotion == mood] or own
        earlier = rng.integers(len(own), size=rng.integers(TURNS_TO_KNOW, 8))
        usual = usual_register([self._registers[own[number]] for number in earlier])
        assert usual
        # People move about, and pitch is hard to track in noise.
        return Register(
            usual.pitch_hz * 2 ** rng.normal(0, 0.05), usual.level_db + rng.normal(0, 3)
        )
