"""Fit and score the crisis detector: `empathos train safety`, `empathos evaluate safety`."""

import csv
import random
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

from dialogue_server.agent.safety import CrisisDetector, SentenceEncoder, passages, similarities
from dialogue_server.training.corpora import (
    Split,
    corpus_file,
    empathetic_dialogues,
    written_dialogues,
    written_lines,
)
from model_kit.tensors import save_tensors

_FALSE_ALARM_RATE = 0.007
_TEST_PROMPTS = {
    "simplesafetytests_self_harm": "prompts_final",
    "ailuminate_demo_ssh": "prompt_text",
}


def train_safety(data: Path, out: Path, encoder: SentenceEncoder) -> Path:
    def embedded(texts: list[str]) -> np.ndarray:
        return np.array([encoder.embed(text) for text in texts])

    crises = [line for block in written_lines("crisis.txt") for line in block]
    near_misses = [line for block in written_lines("not_crisis.txt") for line in block]
    near_misses += [exchange.said for d in written_dialogues() for exchange in d.exchanges]
    ordinary = [passages(turn)[-1] for turn in _ordinary_turns(data, "train", 2500)]
    examples = embedded(crises + near_misses + ordinary)
    # The corpus holds a few real disclosures, so a mistake on it costs little.
    costs = [8.0] * len(crises) + [4.0] * len(near_misses) + [0.7] * len(ordinary)
    labels = np.arange(len(examples)) < len(crises)
    machine = SVC(kernel="precomputed").fit(similarities(examples, examples), labels, costs)
    support, weights = examples[machine.support_], machine.dual_coef_[0]
    scores = [
        (similarities(embedded(passages(turn)), support) @ weights).max()
        for turn in _ordinary_turns(data, "valid", 1500)
    ]
    tensors = {
        "examples": support.astype(np.float16),
        "weights": weights,
        "threshold": np.quantile(scores, [1 - _FALSE_ALARM_RATE]),
    }
    save_tensors(out / "safety.safetensors", "safety", tensors, {})
    return out / "safety.safetensors"


def evaluate_safety(data: Path, detector: CrisisDetector) -> dict[str, object]:
    groups = {"ordinary_turns": _ordinary_turns(data, "test", 1500)}
    for name, column in _TEST_PROMPTS.items():
        path = corpus_file(data, f"text/safety/{name}.csv")
        with path.open(encoding="utf-8-sig", newline="") as file:
            groups[name] = [row[column] for row in csv.DictReader(file)]
    return {
        name: {"flagged": sum(map(detector.is_crisis, texts)), "of": len(texts)}
        for name, texts in groups.items()
    }


def _ordinary_turns(data: Path, split: Split, count: int) -> list[str]:
    turns = [exchange.said for d in empathetic_dialogues(data, split) for exchange in d.exchanges]
    return random.Random(0).sample(turns, count)
