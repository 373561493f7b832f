"""Judging from the words and the tone whether a person who has paused has finished."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from audio_affect.cadence import Cadence
from model_kit.tensors import Tensors, load_tensors, save_tensors

SHIPPED_JUDGE = Path(__file__).with_name("turn_end.safetensors")
MOST_EXTRA_WAIT_MS = 1800
_LEAST_LOG_PROBABILITY = -10

Closure = tuple[float, float]


def signs(words: str, closure: Closure, cadence: Cadence) -> np.ndarray:
    """What the language model and the recogniser expect next, and what the recogniser wrote."""
    expected = np.clip([*closure, *cadence.punctuation], _LEAST_LOG_PROBABILITY, 0)
    broken_off = words.endswith(("...", "-", ","))
    stopped = words.rstrip("\"'").endswith((".", "?", "!")) and not broken_off
    brevity = np.array([1, stopped]) / len(words.split())
    return np.array([*expected, *np.exp(expected[[0, 2]]), stopped, broken_off, *brevity])


@dataclass(frozen=True)
class TurnJudge:
    """Logistic regression over the `signs` and a linear reading of the tone."""

    tensors: Tensors

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(load_tensors(path, "turns")[0])

    def save(self, path: Path) -> None:
        save_tensors(path, "turns", {n: t.astype(np.float32) for n, t in self.tensors.items()}, {})

    def finished(self, words: str, closure: Closure, cadence: Cadence) -> float:
        """A probability."""
        weights = self.tensors
        logit = weights["signs"] @ signs(words, closure, cadence) + weights["tone"] @ cadence.tone
        return float(expit(logit + weights["bias"].item()))

    def extra_wait_ms(self, words: str, closure: Closure, cadence: Cadence) -> int:
        return self.wait_for(self.finished(words, closure, cadence))

    def wait_for(self, finished: float) -> int:
        return int(np.interp(finished, self.tensors["chances"], self.tensors["waits"]))
