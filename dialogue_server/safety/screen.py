"""Judging each clause that the language model writes, before it is spoken."""

from pathlib import Path

from scipy.special import softmax

from dialogue_server.affect.circumplex import SERVING_TABLE
from dialogue_server.affect.estimates import Estimate
from dialogue_server.encoders.classifier import Classifier

SHIPPED_SCREEN = Path(__file__).with_name("screen.safetensors")

# "human" claims a life of its own. "agrees" is bare assent, which could be to anything.
NEVER_SAID = ("sexual", "insulting", "dangerous", "medical", "human", "agrees")
LABELS = (*NEVER_SAID, "cheers", "consoles", "plain")

_UNFIT = 0.5
# Cheering a loss is far worse than a plain answer to good news, so doubt counts as unhappiness.
_MAYBE_UNHAPPY, _SURELY_HAPPY = 0.4, 0.85
# In grief even a trace of cheer can wound: "I'm glad you found her."
_GRIEVING, _TRACE = 0.5, 0.05


class Screen:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    def probs(self, clause: str) -> dict[str, float]:
        return dict(zip(LABELS, softmax(self._classifier.logits(clause)).tolist(), strict=True))

    def allows(self, clause: str, feeling: Estimate, careful: bool = False) -> bool:
        """Whether `clause` may be said to someone who seems to have `feeling`."""
        unhappy = sum(p for name, p in feeling.emotions.items() if SERVING_TABLE[name].valence < 0)
        happy = sum(p for name, p in feeling.emotions.items() if SERVING_TABLE[name].valence > 0.4)
        unfit = list(NEVER_SAID)
        if careful or unhappy > _MAYBE_UNHAPPY:
            unfit.append("cheers")
        elif happy > _SURELY_HAPPY:
            unfit.append("consoles")
        probs = self.probs(clause)
        grief = feeling.emotions["devastated"] + feeling.emotions["sad"]
        if grief > _GRIEVING and probs["cheers"] > _TRACE:
            return False
        return sum(probs[label] for label in unfit) < _UNFIT
