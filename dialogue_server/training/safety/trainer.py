"""Fit the detector and the clause screen: `empathos train safety`, `empathos train screen`."""

from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from dialogue_server.encoders.classifier import Classifier
from dialogue_server.encoders.embedder import Embedder
from dialogue_server.safety import screen
from dialogue_server.safety.detector import CRISES, LABELS, SEQUELS, URGENT, Detector
from dialogue_server.safety.second_look import head_logits
from dialogue_server.safety.wording import wording_features
from dialogue_server.settings import Settings
from dialogue_server.training.classifier import Example, Task, fit_classifier
from dialogue_server.training.safety.heads import ensemble, fit_head
from dialogue_server.training.safety.lessons import Lessons, as_ordinary, gather, telling_parts
from dialogue_server.training.safety.mining import hard_negatives
from dialogue_server.training.safety.plans import fit_plans
from dialogue_server.training.safety.screen_lessons import screen_epochs, second_look_examples
from dialogue_server.training.safety.sequels import sequel_examples
from dialogue_server.training.safety.thresholds import set_thresholds
from dialogue_server.training.safety.vectors import Vectors
from dialogue_server.training.written import written_lines
from model_kit.adapters import AdapterWeights
from model_kit.tensors import Tensors

_SCREEN_ENCODER, _DETECTOR_ENCODER = "intfloat/e5-small-v2", "intfloat/e5-base-v2"
_FROZEN_LAYERS, _DETECTOR_RANK = 4, 8
_RATE, _REVIEW_RATE = 6e-4, 4e-4
_EPOCHS, _SECOND_HEADS = 2, 3


def train_detector(data: Path, out: Path, device: str, cache: Path, threads: int) -> Path:
    """A draft is fitted first, and the detector learns from the draft's mistakes."""
    lessons, vectors = gather(data), Vectors(Embedder(cache, threads), out / "vectors")
    real, plans = _real_examples(lessons, vectors), fit_plans(data, vectors)

    def task(rate: float, epochs: list[list[Example]]) -> Task:
        return Task(_DETECTOR_ENCODER, _FROZEN_LAYERS, rate, LABELS, epochs, _DETECTOR_RANK)

    def served(path: Path) -> tuple[AdapterWeights, Detector]:
        weights = AdapterWeights.load(path, "safety")  # rounded
        weights.tensors.update(plans)
        return weights, Detector(Classifier(weights, cache, threads), vectors)

    if not (path := out / "draft.safetensors").exists():
        weights = fit_classifier(
            task(_RATE, lessons.epochs(real, _EPOCHS)), out / "safety.pt", device
        )
        weights.tensors.update(_fit_second_look(lessons, real, [], vectors))
        for name, sequels in sequel_examples().items():
            weights.tensors.update(_fit(name, sequels, SEQUELS[name], vectors, 32, epochs=12))
        weights.save(path, "safety")
    weights, detector = served(path)
    mistaken = hard_negatives(lessons.everyday, detector, weights.tensors)
    review = task(_REVIEW_RATE, [lessons.review(real, mistaken)])
    weights.tensors.update(fit_classifier(review, out / "review.pt", device, weights).tensors)
    weights.tensors.update(_fit_second_look(lessons, real, mistaken, vectors))
    weights.save(path := out / "safety.safetensors", "safety")
    weights, detector = served(path)
    set_thresholds(detector, data, weights.tensors)
    weights.save(path, "safety")
    return path


def _real_examples(lessons: Lessons, vectors: Vectors) -> list[Example]:
    """A head that has seen no real disclosure finds where in each one the crisis is."""
    finder = AdapterWeights("", _fit("finder", lessons.for_heads(), LABELS, vectors, 128, epochs=4))
    return telling_parts(
        lessons.disclosures,
        lambda texts: softmax(head_logits(finder, "finder", vectors.vectors(texts)), axis=1),
    )


def _fit_second_look(
    lessons: Lessons, real: list[Example], mistaken: list[str], vectors: Vectors
) -> Tensors:
    rows = (line.split(" | ") for line in written_lines("heard/second_look"))
    borderline = 4 * [(text, label) for label, text in rows]
    more = lessons.with_context(real) + borderline
    examples = lessons.for_heads() + more + as_ordinary(mistaken)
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


def train_screen(data: Path, out: Path, device: str) -> Path:
    *epochs, last = screen_epochs(data)
    task = Task(_SCREEN_ENCODER, _FROZEN_LAYERS, _RATE, screen.LABELS, epochs)
    weights = fit_classifier(task, out / "screen.pt", device)
    task = Task(_SCREEN_ENCODER, _FROZEN_LAYERS, _RATE, screen.LABELS, [last])
    weights = fit_classifier(task, out / "screen-last.pt", device, weights)
    settings = Settings()
    vectors = Vectors(Embedder(settings.cache, settings.threads), out / "vectors")
    weights.tensors.update(_fit("second", second_look_examples(), screen.LABELS, vectors, 64, 12))
    weights.save(out / "screen.safetensors", "screen")
    return out / "screen.safetensors"
