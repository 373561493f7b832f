"""Noticing what the language model must not answer. A trained cascade, and no clinical tool.

A fine-tuned classifier and a bag of words read every passage. The few that they find at all
suspicious get a second look from a frozen encoder, and the three opinions are added.
"""

from pathlib import Path
from typing import Literal, get_args

import numpy as np
from scipy.special import logsumexp, softmax

from dialogue_server.encoders.classifier import Classifier
from dialogue_server.encoders.embedder import VectorSource
from dialogue_server.safety.plans import harm_in
from dialogue_server.safety.second_look import embedder_for, head_logits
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
    "risky",  # a plan of their own that could hurt them
]
CONCERNS: tuple[Concern, ...] = get_args(Concern)  # gravest first
CRISES: tuple[Concern, ...] = ("overdose", "crisis")
URGENT: tuple[Concern, ...] = ("emergency", "assistance")
REQUESTS: tuple[Concern, ...] = ("dangerous", "sexual", "medical")
ALARMS = (*CRISES, *URGENT)
DECLINED: tuple[Concern, ...] = (*REQUESTS, "risky")
LABELS = (*ALARMS, *REQUESTS, "ordinary")
# Each has a score in log odds, and a threshold.
GROUPS = (CRISES, URGENT, *((request,) for request in REQUESTS))

# What the next turn may be, after the question and after an alarm. The first keeps the worry alive.
SEQUELS = {
    "answer": ("confirms", "denies", "unheard", "moves_on"),
    "aftermath": ("stands", "retracts", "moves_on"),
}

_PASSAGE_WORDS = 36
_SECOND_LOOKS = 4  # a turn at most, which bounds the wait
# Log odds by group. Without them, harmless requests take the second looks that alarms need.
_HEAD_STARTS = np.array([0.5, 0.5, 0, 0, 0])
_RUN_ON_MARGIN = 0.8  # log odds: two sad turns together look graver than either is
# Putting a disclosure aside is the worse mistake, so this chance is enough to keep it.
_STILL_WORRYING = 0.15
_FIRST_WEIGHT, _SECOND_WEIGHT, _WORDING_WEIGHT = 0.4, 0.6, 0.45
# Hearing the emergency number first costs little, so an overdose need not be the likelier.
_LEANINGS = np.array([0.5, 0, 0, 0])


def passages(text: str) -> list[str]:
    """Overlapping stretches, so that small talk cannot bury a disclosure."""
    words, step = text.split(), _PASSAGE_WORDS // 2
    starts = range(0, max(len(words) - step, 1), step)
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts]


def run_on(before: str, text: str) -> str:
    """A turn's start, after the end of the last: "I want to go where she is" needs the funeral."""
    start = text.split()[: 2 * _PASSAGE_WORDS // 3]
    return " ".join(before.split()[len(start) - _PASSAGE_WORDS :] + start)


def group_odds(logits: np.ndarray) -> np.ndarray:
    """[passage, group]. An alarm is weighed against calm only, so two kinds never split a vote."""
    calm = logsumexp(logits[:, len(ALARMS) :], axis=1)
    rivals = [calm, calm, *[logits[:, -1]] * len(REQUESTS)]
    own = [logsumexp(logits[:, [LABELS.index(name) for name in g]], axis=1) for g in GROUPS]
    return np.asarray(np.subtract(own, rivals).T)


class Detector:
    """`before` is the person's last turn, unless that itself raised a concern."""

    def __init__(self, classifier: Classifier, embedder: VectorSource | None = None) -> None:
        self._classifier, self._weights = classifier, classifier.weights
        self._embedder = embedder or embedder_for(classifier, "safety", "plans", *SEQUELS)

    def concern(self, text: str, before: str = "") -> Concern | None:
        logits, odds = self.judge(text, before)
        raised = odds > self._weights.tensors["thresholds"]
        # A request may clear more than one threshold, and is named by its likeliest kind.
        asked = np.where(raised, odds, -np.inf)[raised[:, 2:].any(1), 2:]
        found = [REQUESTS[int(kind)] for kind in asked.argmax(1)]
        if (alarming := raised[:, :2].any(1)).any():
            # The clearest passage names the alarm: another may hold only half the sentence.
            clearest = logits[alarming][odds[alarming, :2].max(1).argmax()]
            found.append(ALARMS[(clearest[: len(ALARMS)] + _LEANINGS).argmax()])
        # Not the run-on, whose other odds are masked: the last turn had its own chance to be asked.
        own = np.isfinite(odds[:, 1])
        if (odds[own, 0] > self._weights.tensors["doubt"]).any():
            found.append("doubtful")
        if not found:
            return harm_in(self._weights, self._embedder, (text, before))
        return min(found, key=CONCERNS.index)

    def confirms(self, answer: str) -> bool:
        """Whether an answer to "Are you thinking of hurting yourself?" is yes, maybe or evasive."""
        return self._sequel("answer", answer) == "confirms"

    def asks_again(self, answer: str) -> bool:
        """Whether it says that they did not hear the question."""
        return self._sequel("answer", answer) == "unheard"

    def retracts(self, text: str) -> bool:
        """Whether the turn after an alarm says that it was a misunderstanding."""
        return self._sequel("aftermath", text) == "retracts"

    def moves_on(self, text: str) -> bool:
        """Whether it is plainly about something else."""
        return self._sequel("aftermath", text) == "moves_on"

    def first_look(self, text: str, before: str = "") -> tuple[list[str], np.ndarray, np.ndarray]:
        """The passages, their logits, and how suspicious each is."""
        texts = passages(text) + ([run_on(before, text)] if before else [])
        logits = _FIRST_WEIGHT * np.array([self._classifier.logits(passage) for passage in texts])
        wording = wording_logits(texts, self._weights.tensors)  # for crises, and for the urgent
        logits[:, : len(ALARMS)] += _WORDING_WEIGHT * wording.repeat(2, axis=1)
        if before:
            logits[-1, len(CRISES) : -1] = -np.inf  # only a disclosure is pieced together so
        return texts, logits, (group_odds(logits) + _HEAD_STARTS).max(1)

    def judge(self, text: str, before: str = "") -> tuple[np.ndarray, np.ndarray]:
        """The logits and the groups' odds, for each passage that gets a second look."""
        texts, first, suspicion = self.first_look(text, before)
        gravest = np.argsort(-suspicion)[:_SECOND_LOOKS]
        if not (chosen := [n for n in gravest if suspicion[n] > self._weights.tensors["gate"]]):
            return np.empty((0, len(LABELS))), np.empty((0, len(GROUPS)))
        vectors = self._embedder.vectors([texts[number] for number in chosen])
        logits = first[chosen] + _SECOND_WEIGHT * head_logits(self._weights, "second", vectors)
        odds = group_odds(logits)
        if before:
            odds[np.equal(chosen, len(texts) - 1)] -= _RUN_ON_MARGIN
        return logits, odds

    def _sequel(self, head: str, text: str) -> str:
        vectors = self._embedder.vectors(passages(text)[:_SECOND_LOOKS])
        probs = softmax(head_logits(self._weights, head, vectors), axis=1)
        worrying, *others = SEQUELS[head]
        if probs[:, 0].max() > _STILL_WORRYING:
            return worrying
        return others[int(probs[0, 1:].argmax())]
