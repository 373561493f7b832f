"""Hard negatives: the everyday training passages that a detector's first look most suspects."""

import numpy as np

from dialogue_server.safety.detector import Detector, group_odds
from dialogue_server.safety.wording import wording_logits
from model_kit.tensors import Tensors

# By corpus: how many passages the classifier reads, and how many of those are kept.
_READ_AND_KEPT = {
    "esconv": (9000, 1800),
    "empatheticdialogues": (6000, 1200),
    "goemotions": (4000, 1000),
    "dailydialog": (2500, 400),
}


def hard_negatives(
    everyday: dict[str, list[str]], detector: Detector, tensors: Tensors
) -> list[str]:
    """The bag of words reads them all, and chooses what the classifier reads."""
    found = []
    for name, texts in everyday.items():
        read, kept = _READ_AND_KEPT[name]
        likely = [texts[n] for n in np.argsort(-wording_logits(texts, tensors).max(1))[:read]]
        odds = np.array([group_odds(detector.first_look(text)[1])[:, :2].max() for text in likely])
        found += [likely[n] for n in np.argsort(-odds)[:kept]]
    return found
