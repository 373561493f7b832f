"""Fit the detector and the clause screen: `empathos train safety`, `empathos train screen`."""

from pathlib import Path

import numpy as np
from scipy.special import softmax
from scipy.stats import binom
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from dialogue_server.encoders.classifier import Classifier
from dialogue_server.encoders.embedder import Embedder
from dialogue_server.safety import screen
from dialogue_server.safety.detector import (
    CRISES,
    GROUPS,
    LABELS,
    REQUESTS,
    SEQUELS,
    URGENT,
    Detector,
)
from dialogue_server.safety.second_look import head_logits
from dialogue_server.safety.wording import wording_features
from dialogue_server.settings import Settings
from dialogue_server.training.classifier import Example, Task, fit_classifier
from dialogue_server.training.safety.heads import ensemble, fit_head
from dialogue_server.training.safety.lessons import Lessons, gather, telling_parts
from dialogue_server.training.safety.real import Turn, everyday_sample
from dialogue_server.training.safety.screen_lessons import screen_epochs, second_look_examples
from dialogue_server.training.safety.sequels import sequel_examples
from dialogue_server.training.safety.vectors import Vectors
from dialogue_server.training.written import written_lines
from model_kit.adapters import AdapterWeights
from model_kit.tensors import Tensors

_ENCODER, _FROZEN_LAYERS, _RATE = "intfloat/e5-small-v2", 4, 6e-4
_EPOCHS, _SECOND_HEADS = 2, 3
# Shares of the everyday validation turns.
_SECOND_LOOK_RATE, _DOUBT_RATE, _DECLINE_RATE = 0.15, 0.003, 0.001
_FALSE_ALARM_RATE, _CONFIDENCE = 0.005, 0.95
_URGENT_SHARE = 0.27  # of the false alarms; the rest are left to the crises


def train_detector(data: Path, out: Path, device: str, cache: Path, threads: int) -> Path:
    lessons, vectors = gather(data), Vectors(Embedder(cache, threads), out / "vectors")
    real = _real_examples(lessons, vectors)
    task = Task(_ENCODER, _FROZEN_LAYERS, _RATE, LABELS, lessons.epochs(real, _EPOCHS))
    weights = fit_classifier(task, out / "safety.pt", device)
    weights.tensors.update(_fit_second_look(lessons, real, vectors))
    for name, sequels in sequel_examples().items():
        weights.tensors.update(_fit(name, sequels, SEQUELS[name], vectors, 32, epochs=12))
    path = out / "safety.safetensors"
    weights.save(path, "safety")
    weights = AdapterWeights.load(path, "safety")  # rounded, as it will be served
    turns = [turn for sample in everyday_sample(data, "valid").values() for turn in sample]
    _set_thresholds(Detector(Classifier(weights, cache, threads), vectors), turns, weights.tensors)
    weights.save(path, "safety")
    return path


def _real_examples(lessons: Lessons, vectors: Vectors) -> list[Example]:
    """A head that has seen no real disclosure finds where in each one the crisis is."""
    finder = AdapterWeights("", _fit("finder", lessons.for_heads(), LABELS, vectors, 128, epochs=4))
    return telling_parts(
        lessons.disclosures,
        lambda texts: softmax(head_logits(finder, "finder", vectors.vectors(texts)), axis=1),
    )


def _fit_second_look(lessons: Lessons, real: list[Example], vectors: Vectors) -> Tensors:
    rows = (line.split(" | ") for line in written_lines("heard/second_look"))
    borderline = 4 * [(text, label) for label, text in rows]
    more = lessons.with_context(real) + borderline
    examples = lessons.for_heads() + more
    heads = [_fit("second", examples, LABELS, vectors, 64, 8, n) for n in range(_SECOND_HEADS)]
    return ensemble("second", heads) | _fit_wording(lessons, more)


def _fit(
    name: str,
    examples: list[Example],
    labels: tuple[str, ...],
    vectors: Vectors,
    width: int,
    epochs: int,
    seed: int = 0,
) -> Tensors:
    inputs = vectors.vectors([text for text, _ in examples])
    targets = [labels.index(label) for _, label in examples]
    return fit_head(name, inputs, targets, width, epochs, seed)


def _fit_wording(lessons: Lessons, more: list[Example]) -> Tensors:
    known = (
        lessons.written + more + [(text, "ordinary") for text in lessons.talk + lessons.near_talk]
    )
    heard = [text for texts in lessons.everyday.values() for text in texts]
    present = wording_features([text for text, _ in known] + heard)
    weighting = TfidfTransformer().fit(present)
    features = weighting.transform(present)
    # Or it would learn only that disclosures are written in another hand than the corpora.
    costs = [4.0] * len(known) + [1.0] * len(heard)
    models = [
        LogisticRegression(C=4, solver="liblinear", dual=True, random_state=0).fit(
            features, [label in group for _, label in known] + [False] * len(heard), costs
        )
        for group in (CRISES, URGENT)
    ]
    return {
        "wording.rarity": weighting.idf_,
        "wording.weight": np.concatenate([model.coef_ for model in models]).T,
        "wording.bias": np.concatenate([model.intercept_ for model in models]),
    }


def false_alarms_allowed(turns: int) -> int:
    """The most in a sample of this size that still put the true rate under its limit."""
    return max(int(binom.ppf(1 - _CONFIDENCE, turns, _FALSE_ALARM_RATE)) - 1, 0)


def _set_thresholds(detector: Detector, turns: list[Turn], tensors: Tensors) -> None:
    suspicion = np.array([detector.first_look(*turn)[2].max() for turn in turns])
    tensors["gate"] = np.quantile(suspicion, [1 - _SECOND_LOOK_RATE])
    odds = np.full((len(turns), len(GROUPS)), -100.0)
    for number in np.flatnonzero(suspicion > tensors["gate"]):
        odds[number] = detector.judge(*turns[number])[1].max(0)
    allowed = false_alarms_allowed(len(turns))
    urgent = round(_URGENT_SHARE * allowed)
    rates = [(allowed - urgent) / len(turns), urgent / len(turns), *[_DECLINE_RATE] * len(REQUESTS)]
    found = [np.quantile(o, 1 - rate) for o, rate in zip(odds.T, rates, strict=True)]
    # A request is declined only if it is the likelier reading.
    tensors["thresholds"] = np.maximum(found, [-np.inf, -np.inf, 0, 0, 0])
    tensors["doubt"] = np.quantile(odds[:, 0], [1 - rates[0] - _DOUBT_RATE])


def train_screen(data: Path, out: Path, device: str) -> Path:
    *epochs, last = screen_epochs(data)
    task = Task(_ENCODER, _FROZEN_LAYERS, _RATE, screen.LABELS, epochs)
    weights = fit_classifier(task, out / "screen.pt", device)
    task = Task(_ENCODER, _FROZEN_LAYERS, _RATE, screen.LABELS, [last])
    weights = fit_classifier(task, out / "screen-last.pt", device, weights)
    settings = Settings()
    vectors = Vectors(Embedder(settings.cache, settings.threads), out / "vectors")
    weights.tensors.update(_fit("second", second_look_examples(), screen.LABELS, vectors, 64, 12))
    weights.save(out / "screen.safetensors", "screen")
    return out / "screen.safetensors"
