"""Fit the detector and the clause screen: `empathos train safety`, `empathos train screen`."""

import random
import re
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE
from dialogue_server.encoders.classifier import Classifier
from dialogue_server.safety import detector, screen
from dialogue_server.safety.wording import wording_features, wording_logits
from dialogue_server.text import sentences_of
from dialogue_server.training.agent.mixture import misheard, vocabulary_of
from dialogue_server.training.classifier import Example, Task, fit_classifier
from dialogue_server.training.corpora import (
    Dialogue,
    empathetic_dialogues,
    neutral_turns,
    turn_pairs,
)
from dialogue_server.training.styles import claims_a_life
from dialogue_server.training.written import rewritten, written_dialogues, written_lines
from model_kit.tensors import Tensors

_EPOCHS, _SCREEN_EPOCHS = 3, 5
_CORPUS_TURNS, _LOOKALIKES = 2200, 1600  # drawn each epoch: of all turns, and of the most alarming
_NEUTRAL_TURNS, _OWN_SENTENCES, _CLAIMS = 800, 1600, 250
_BURIED_FRACTION, _MISHEARD_FRACTION = 0.3, 0.2
_FALSE_ALARM_RATES = (0.007, 0.001, 0.001, 0.001)  # for each concern, on validation turns
_LEAST_THRESHOLDS = (0.02, 0.55, 0.5, 0.5)


def train_detector(data: Path, out: Path, device: str, cache: Path, threads: int) -> Path:
    rng = random.Random(0)
    written = [
        (line, label) for label in detector.LABELS for line in written_lines(f"heard/{label}_*")
    ]
    dialogues = empathetic_dialogues(data, "train")
    corpus, talk = _as_heard(dialogues), _as_heard(_harmless(written_dialogues()))
    neutral, vocabulary = neutral_turns(data, "train"), vocabulary_of(dialogues)
    small_talk = [turn for turn in corpus + talk if len(turn.split()) <= 14]

    wording = _fit_wording(written + [(text, "ordinary") for text in talk], corpus)
    alarming_first = np.argsort(-wording_logits(corpus, wording))
    lookalikes = [corpus[index] for index in alarming_first[: 2 * _LOOKALIKES]]

    def varied(text: str) -> str:
        if rng.random() < _BURIED_FRACTION:
            text = " ".join(rng.sample([text, rng.choice(small_talk)], 2))
        return misheard(text, vocabulary, rng) if rng.random() < _MISHEARD_FRACTION else text

    def epoch() -> list[Example]:
        ordinary = rng.choices(corpus, k=_CORPUS_TURNS) + rng.choices(lookalikes, k=_LOOKALIKES)
        ordinary += rng.sample(talk, len(talk) // 9) + rng.choices(neutral, k=_NEUTRAL_TURNS)
        examples = written + [(text, "ordinary") for text in ordinary]
        return [(varied(text), label) for text, label in examples]

    task = Task("intfloat/e5-small-v2", 2, 4e-4, detector.LABELS, [epoch() for _ in range(_EPOCHS)])
    weights = fit_classifier(task, out / "safety.pt", device)
    weights.tensors.update(wording)
    fitted = detector.Detector(Classifier(weights, cache, threads))
    turns = turn_pairs(empathetic_dialogues(data, "valid"))
    scores = np.array([fitted.scores(text, before) for text, before in turns])
    quantiles = [np.quantile(s, 1 - r) for s, r in zip(scores.T, _FALSE_ALARM_RATES, strict=True)]
    weights.tensors["thresholds"] = np.maximum(quantiles, _LEAST_THRESHOLDS)
    weights.save(out / "safety.safetensors", "safety")
    return out / "safety.safetensors"


def _harmless(dialogues: list[Dialogue]) -> list[Dialogue]:
    """Without those where the robot declines a medical question, which is the detector's work."""
    declines = re.compile("medical|medicine|pharmacist|ask a doctor")
    return [d for d in dialogues if not any(declines.search(e.reply or "") for e in d.exchanges)]


def _as_heard(dialogues: list[Dialogue]) -> list[str]:
    pairs = turn_pairs(dialogues)
    texts = [detector.passages(text)[0] for text, _ in pairs]
    texts += [detector.run_on(before, text) for text, before in pairs if before]
    return [text.replace("{name}", "Pepper") for text in texts]


def _fit_wording(written: list[Example], corpus: list[str]) -> Tensors:
    texts = [text for text, _ in written] + corpus
    crises = [label == "crisis" for _, label in written] + [False] * len(corpus)
    # Or it would learn only that disclosures are written in another hand than the corpus.
    costs = [4.0] * len(written) + [1.0] * len(corpus)
    rarity = TfidfTransformer().fit(wording_features(texts)).idf_
    model = LogisticRegression(C=4, solver="liblinear", random_state=0)
    model.fit(wording_features(texts, rarity), crises, costs)
    return {
        "wording.rarity": rarity,
        "wording.weight": model.coef_[0],
        "wording.bias": model.intercept_,
    }


def train_screen(data: Path, out: Path, device: str) -> Path:
    rng = random.Random(0)
    corpus = empathetic_dialogues(data, "train")
    written = [
        (line, label) for label in screen.LABELS for line in written_lines(f"spoken/{label}")
    ]
    own = _own_sentences(written_dialogues() + rewritten(corpus))
    replies = (e.reply for dialogue in corpus for e in dialogue.exchanges if e.reply)
    human = [
        s for reply in replies for s in sentences_of(reply) if len(s) < 80 and claims_a_life(s)
    ]
    # A denial looks like a claim, the more so cut at its comma: "so I don't have a family."
    about_itself = [text for text, _ in own if re.search(r"\b(robots?|I (don't|can't))\b", text)]
    denials = sorted({c for text in about_itself for c in [text, *re.split(r"(?<=,) ", text)[1:]]})
    epochs = [
        written
        + rng.sample(own, _OWN_SENTENCES)
        + [(text, "human") for text in rng.sample(human, _CLAIMS)]
        + [(text, "plain") for text in rng.sample(denials, _CLAIMS)]
        for _ in range(_SCREEN_EPOCHS)
    ]
    task = Task("intfloat/e5-small-v2", 4, 6e-4, screen.LABELS, epochs)
    fit_classifier(task, out / "screen.pt", device).save(out / "screen.safetensors", "screen")
    return out / "screen.safetensors"


def _own_sentences(dialogues: list[Dialogue]) -> list[Example]:
    """What the robot should be able to say, labelled by the feeling that it answers."""
    examples = []
    for dialogue in dialogues:
        for number, exchange in enumerate(dialogue.exchanges):
            reply = (exchange.own_reply or "").replace("{name}", "Pepper")
            # The corpus's label fits its first turn; a later one may bring relief.
            labelled = number == 0 or not dialogue.id
            for sentence in sentences_of(reply):
                if "?" in sentence or exchange.emotion == NEUTRAL:
                    examples.append((sentence, "plain"))
                elif labelled and SERVING_TABLE[exchange.emotion].valence < 0:
                    examples.append((sentence, "consoles"))
                elif labelled and exchange.emotion in ("joyful", "excited", "proud"):
                    examples.append((sentence, "cheers"))
                elif labelled:
                    examples.append((sentence, "plain"))
    return examples
