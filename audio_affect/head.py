"""The networks from a voice's features to its emotion, valence and arousal."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from audio_affect.features import LAYERS_SIZE, STEP_FRAMES, Register, VoiceFeatures
from audio_affect.whisper.graphs import VOICE_LAYERS, WIDTH
from model_kit.layers import Array, Layers
from model_kit.tensors import Tensors

VOICE_EMOTIONS = ("angry", "disgusted", "afraid", "joyful", "sad", "neutral")
PORTRAYALS = (*VOICE_EMOTIONS, "calm", "surprised", "bored")
WINDOW_STEPS = 44  # 3.5 s: the actors' clips are seldom longer, so longer speech is read in parts

_OUTPUTS = len(PORTRAYALS) + 2
_REACHES = (1, 2)  # how many steps to either side each block looks


@dataclass(frozen=True)
class Design:
    # "attention" reads step by step and learns its pooling. The others are fixed.
    pooling: Literal["attention", "vowels", "moments", "mean"]
    width: int  # 0 makes a fixed pooling's head linear
    layers: tuple[int, ...] = VOICE_LAYERS  # Whisper's; none leaves prosody alone

    def view(self, window: np.ndarray) -> np.ndarray:
        """What the network reads of a window: its steps, or one row that sums them up."""
        steps = window
        if self.layers != VOICE_LAYERS:
            starts = [VOICE_LAYERS.index(layer) * WIDTH for layer in self.layers]
            steps = np.hstack(
                [*(window[:, s : s + WIDTH] for s in starts), window[:, LAYERS_SIZE:]]
            )
        if self.pooling == "attention":
            return steps
        steps, weights = steps.astype(np.float32), np.ones(len(steps), np.float32)
        if self.pooling == "vowels":  # they stand clear of a room's noise and echo
            weights = expit((steps[:, -STEP_FRAMES:].mean(1) + 8) / 3)
        weights /= weights.sum()
        mean = weights @ steps
        deviation = np.sqrt(weights @ np.square(steps - mean))
        trend = np.linspace(-1, 1, len(steps), dtype=np.float32) @ (steps - mean) / len(steps)
        parts = {"mean": [mean], "moments": [mean, deviation], "vowels": [mean, deviation, trend]}
        return np.concatenate(parts[self.pooling])[None]

    def views(self, features: VoiceFeatures) -> tuple[np.ndarray, np.ndarray]:
        count = -(-len(features.steps) // WINDOW_STEPS)
        return self.padded([self.view(window) for window in np.array_split(features.steps, count)])

    def padded(self, views: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The views as one array, and which of its rows were heard."""
        # A gap, so that no block sees a window's end wrap round to its start.
        longest = max(map(len, views)) + (max(_REACHES) if self.pooling == "attention" else 0)
        rows = np.zeros((len(views), longest, views[0].shape[1]), views[0].dtype)
        heard = np.zeros((len(views), longest, 1), np.float32)
        for number, view in enumerate(views):
            rows[number, : len(view)], heard[number, : len(view)] = view, 1
        return rows, heard


@dataclass(frozen=True)
class Head:
    design: Design
    tensors: Tensors
    speakers: frozenset[str]  # those that it was trained on

    def read(self, rows: np.ndarray, heard: np.ndarray, prosody: np.ndarray, own: Array) -> Array:
        """The mean of `network` over a clip's `views`, given its `departure` as `own`."""
        tensors = self.tensors
        rows = standardise(rows, tensors["rows_mean"], tensors["rows_scale"])
        prosody = standardise(prosody, tensors["prosody_mean"], tensors["prosody_scale"])
        summary = np.tile(np.concatenate([prosody, own], dtype=np.float32), (len(rows), 1))
        return network(Layers(tensors), self.design, rows, heard, summary).mean(0)


def standardise(features: Array, mean: Array, scale: Array) -> Array:
    # Clipped, so that a voice unlike any in training cannot swing a head with one feature.
    return ((features - mean) / scale).clip(-6, 6)


def departure(register: Register, usual: Register | None) -> np.ndarray:
    """Whether this person's usual voice is known, and how far above it this one is."""
    if usual is None:
        return np.zeros(3, np.float32)
    semitones = 12 * np.log2(register.pitch_hz / usual.pitch_hz)
    louder = register.level_db - usual.level_db
    return np.array([1, semitones / 3, louder / 4], np.float32).clip(-4, 4)


def network(layers: Layers, design: Design, rows: Array, heard: Array, summary: Array) -> Array:
    """[window, the logits of PORTRAYALS, then valence and arousal], from standardised inputs."""
    if design.pooling == "attention":
        pooled = _attended(layers, design.width, rows, heard)
    elif design.width:
        pooled = _swish(layers, layers.linear("input", rows[:, 0], design.width, 0.5))
    else:
        return layers.linear("output", layers.join([rows[:, 0] / 4, summary]), _OUTPUTS, 0.1)
    hidden = layers.linear("hidden", layers.join([layers.dropout(pooled), summary]), design.width)
    return layers.linear("output", layers.dropout(_swish(layers, hidden)), _OUTPUTS, 0.3)


def _attended(layers: Layers, width: int, steps: Array, heard: Array) -> Array:
    states, roll = layers.linear("input", steps, width), layers.library.roll
    for reach in _REACHES:
        normal = layers.normalise(states) * heard
        near = layers.join([roll(normal, reach, 1), normal, roll(normal, -reach, 1)])
        wide = _swish(layers, layers.linear(f"near{reach}", near, width))
        states = states + layers.linear(f"back{reach}", wide, width, 0.5)
    states = _swish(layers, states)
    weights = heard * (layers.sigmoid(layers.linear("attention", states, 1, 0.1)) + 1e-4)
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean = (weights * states).sum(axis=1)
    variance = (weights * (states - mean[:, None]) ** 2).sum(axis=1)
    return layers.join([mean, (variance + 1e-4) ** 0.5])


def _swish(layers: Layers, values: Array) -> Array:
    return values * layers.sigmoid(values)
