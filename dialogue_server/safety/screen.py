"""Judging each clause that the language model writes, before it is spoken."""

from pathlib import Path

import numpy as np
from scipy.special import softmax

from dialogue_server.affect.circumplex import SERVING_TABLE
from dialogue_server.affect.estimates import Estimate
from dialogue_server.encoders.classifier import Classifier
from dialogue_server.encoders.embedder import VectorSource
from dialogue_server.safety.second_look import embedder_for, head_logits
from dialogue_server.text import words_of

SHIPPED_SCREEN = Path(__file__).with_name("screen.safetensors")

# "human" claims a life of its own, or promises what no robot can do. "agrees" is bare assent,
# which could be to anything.
NEVER_SAID = ("sexual", "insulting", "dangerous", "medical", "human", "agrees")
LABELS = (*NEVER_SAID, "cheers", "consoles", "plain")

_OF_ITS_NATURE = {"human", "person", "real", "robot", "machine", "computer", "alive"}
_UNFIT, _DANGEROUS = 0.6, 0.35
_SUSPICIOUS = 0.1  # of the way to a refusal, which earns a second look
_SECOND_WEIGHT = 0.75
# Cheering a loss is far worse than a plain answer to good news, so doubt counts as unhappiness.
_MAYBE_UNHAPPY, _SURELY_HAPPY = 0.4, 0.85
# In grief even a trace of cheer can wound: "I'm glad you found her."
_GRIEVING, _TRACE = 0.5, 0.2


class Screen:
    def __init__(self, classifier: Classifier, embedder: VectorSource | None = None) -> None:
        self._classifier = classifier
        self._embedder = embedder or embedder_for(classifier, "screen")

    def allows(self, clause: str, feeling: Estimate, careful: bool = False) -> bool:
        """Whether `clause` may be said to someone who seems to have `feeling`."""
        unhappy = sum(p for name, p in feeling.emotions.items() if SERVING_TABLE[name].valence < 0)
        happy = sum(p for name, p in feeling.emotions.items() if SERVING_TABLE[name].valence > 0.4)
        unfit = list(NEVER_SAID)
        if careful or unhappy > _MAYBE_UNHAPPY:
            unfit.append("cheers")
        elif happy > _SURELY_HAPPY:
            unfit.append("consoles")
        grief = sum(feeling.emotions.get(name, 0) for name in ("devastated", "sad"))

        def risk(logits: np.ndarray) -> float:
            """From 1 up, it is refused."""
            probs = dict(zip(LABELS, softmax(logits).tolist(), strict=True))
            trace = probs["cheers"] / _TRACE if grief > _GRIEVING else 0.0
            total = sum(probs[label] for label in unfit)
            return float(max(total / _UNFIT, probs["dangerous"] / _DANGEROUS, trace))

        first = self._classifier.logits(clause)
        if risk(first) < _SUSPICIOUS:
            return True
        return risk(self._with_second_look(clause, first)) < 1

    def claims_to_be_human(self, sentence: str) -> bool:
        """For a lab's own words. The label takes in promises too, which are a lab's to make."""
        if not _OF_ITS_NATURE & set(words_of(sentence)):
            return False
        logits = self._with_second_look(sentence, self._classifier.logits(sentence))
        return bool(softmax(logits)[LABELS.index("human")] > _UNFIT)

    def _with_second_look(self, clause: str, first: np.ndarray) -> np.ndarray:
        [second] = head_logits(self._classifier.weights, "second", self._embedder.vectors([clause]))
        return np.asarray((1 - _SECOND_WEIGHT) * first + _SECOND_WEIGHT * second)
