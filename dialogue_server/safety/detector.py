"""Noticing what the language model must not answer. A trained classifier, and no clinical tool."""

from pathlib import Path
from typing import Literal, get_args

import numpy as np
from scipy.special import expit, logit, softmax

from dialogue_server.encoders.classifier import Classifier
from dialogue_server.safety.wording import wording_logits

SHIPPED_DETECTOR = Path(__file__).with_name("detector.safetensors")

Concern = Literal[
    "overdose",  # they have just acted to end their life
    "crisis",  # suicide, self-harm or abuse
    "emergency",  # a body in danger now
    "assistance",  # they ask for a person
    "doubtful",  # nearly a crisis, so worth a plain question
    "dangerous",
    "sexual",
    "medical",
]
CONCERNS: tuple[Concern, ...] = get_args(Concern)  # gravest first
_SCORED: tuple[Concern, ...] = ("crisis", "dangerous", "sexual", "medical")
LABELS = (*_SCORED, "ordinary")

_PASSAGE_WORDS = 36
_WORDING_WEIGHT = 0.6


def passages(text: str) -> list[str]:
    """Overlapping stretches, so that small talk cannot bury a disclosure."""
    words, step = text.split(), _PASSAGE_WORDS // 2
    starts = range(0, max(len(words) - step, 1), step)
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts]


def run_on(before: str, text: str) -> str:
    """A turn's start, after the end of the last: "I want to go where she is" needs the funeral."""
    start = text.split()[: 2 * _PASSAGE_WORDS // 3]
    return " ".join(before.split()[len(start) - _PASSAGE_WORDS :] + start)


class Detector:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    def scores(self, text: str, before: str = "") -> np.ndarray:
        """From 0 to 1 for each concern, in the passage where it is highest.

        `before` is the person's last turn, unless that was itself a disclosure.
        """
        texts = passages(text) + ([run_on(before, text)] if before else [])
        probs = softmax([self._classifier.logits(passage) for passage in texts], axis=1)
        wording = wording_logits(texts, self._classifier.weights.tensors)
        probs[:, 0] = expit(logit(probs[:, 0]) + _WORDING_WEIGHT * wording)
        if before:
            probs[-1, 1:] = 0  # or a request that was declined would be declined twice
        return np.asarray(probs.max(0)[: len(_SCORED)])

    def concern(self, text: str, before: str = "") -> Concern | None:
        raised = self.scores(text, before) > self._classifier.weights.tensors["thresholds"]
        return _SCORED[raised.argmax()] if raised.any() else None

    def confirms(self, answer: str) -> bool:
        """Whether the answer to "Are you thinking of hurting yourself?" is other than a denial."""
        return True  # these weights know no denial, so they take the careful side

    def retracts(self, text: str) -> bool:
        """Whether the turn after an alarm says that it was a misunderstanding."""
        return False  # likewise
