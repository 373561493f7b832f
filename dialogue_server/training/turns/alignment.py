"""Where each word of a known transcript lies in a recording, by CTC forced alignment."""

import json
from functools import cache
from typing import Any

import numpy as np
import torch
from transformers import Wav2Vec2ForCTC

from model_kit.hub import model_file

MODEL = "facebook/wav2vec2-base-960h"
_FRAME = 320  # samples
_BLANK = 0


@cache
def _aligner() -> tuple[Any, dict[str, int]]:
    model_file(MODEL, "config.json")
    model = Wav2Vec2ForCTC.from_pretrained(model_file(MODEL, "model.safetensors").parent)
    return model, json.loads(model_file(MODEL, "vocab.json").read_bytes())


def word_spans(samples: np.ndarray, transcript: str) -> list[tuple[int, int]]:
    """Each word's first and last sample. Numbers must be spelt out."""
    model, letters = _aligner()
    labels, owners = [], []
    for number, word in enumerate(transcript.upper().split()):
        spelling = [letters[letter] for letter in word if letter in letters]
        labels += [*spelling, letters["|"]]
        owners += [number] * len(spelling) + [-1]
    with torch.no_grad():
        sound = torch.from_numpy((samples - samples.mean()) / samples.std()).float()
        scores = model(sound[None]).logits[0].log_softmax(-1).numpy()
    path = best_path(scores, labels[:-1])
    words = np.where(path % 2, np.array(owners)[path // 2], -1)
    frames = (np.flatnonzero(words == number) for number in range(len(transcript.split())))
    return [(int(found[0]) * _FRAME, int(found[-1] + 1) * _FRAME) for found in frames]


def best_path(scores: np.ndarray, labels: list[int]) -> np.ndarray:
    """Each frame's state: 2n + 1 is the nth label, and the even ones are the blanks between."""
    states = np.full(2 * len(labels) + 1, _BLANK)
    states[1::2] = labels
    may_skip = states[2:] != states[:-2]
    best = np.where(np.arange(len(states)) < 2, scores[0, states], -np.inf)
    moves = []
    for frame in scores[1:]:
        options = np.full((3, len(states)), -np.inf)
        options[0], options[1, 1:] = best, best[:-1]
        options[2, 2:] = np.where(may_skip, best[:-2], -np.inf)
        moves.append(options.argmax(0))
        best = options.max(0) + frame[states]
    path = [len(states) - 2 + int(best[-2:].argmax())]
    for move in reversed(moves):
        path.append(path[-1] - move[path[-1]])
    return np.array(path[::-1])
