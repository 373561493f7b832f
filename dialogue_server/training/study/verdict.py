"""Whether to switch from the present agent to the retrained one."""

import math
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from dialogue_server.training.report.statistics import figure
from dialogue_server.training.study.scoring import HeldOutScores

MOST_POINTS_LOST = 1.0
_FEWEST_HELD_OUT = 10  # turns


class Pair(NamedTuple):
    present: float
    retrained: float


class Verdict(BaseModel):
    study: str | None = None
    learned_from: list[str]
    held_out: list[str]
    lessons: int
    held_out_turns: int
    label_accuracy: Pair | None  # per cent, as are the next and the public accuracy
    label_probability: Pair | None
    reply_perplexity: Pair | None
    public_conversations: int
    public_accuracy: Pair
    public_change_interval: tuple[float, float]  # points, 95 % by a paired bootstrap
    state_similarity: float

    @classmethod
    def of(
        cls,
        held_out_scores: tuple[HeldOutScores, HeldOutScores],
        public: tuple[list[bool], list[bool]],
        **sizes: object,
    ) -> Self:
        def percentages(*columns: list[bool] | list[float]) -> Pair | None:
            return Pair(*(100 * fmean(column) for column in columns)) if columns[0] else None

        old, new = held_out_scores
        states = [np.array(scores.states).reshape(len(scores.states), -1) for scores in (old, new)]
        cosines = (states[0] * states[1]).sum(1) / np.prod(np.linalg.norm(states, axis=2), axis=0)
        perplexities = (math.exp(fmean(scores.nlls)) for scores in (old, new))
        change = figure(100 * (np.array(public[1], int) - np.array(public[0], int)))
        figures = {
            "held_out_turns": len(cosines),
            "label_accuracy": percentages(old.hits, new.hits),
            "label_probability": percentages(old.label_probs, new.label_probs),
            "reply_perplexity": Pair(*perplexities) if old.nlls else None,
            "public_conversations": len(public[0]),
            "public_accuracy": percentages(*public),
            "public_change_interval": change["interval"],
            "state_similarity": float(cosines.mean()),
        }
        return cls.model_validate(figures | sizes)

    def objections(self) -> list[str]:
        """Reasons not to switch."""
        labels, probs, replies = self.label_accuracy, self.label_probability, self.reply_perplexity
        lost = round(self.public_accuracy.present - self.public_accuracy.retrained, 6)
        gains = [probs.retrained - probs.present] if probs else []
        gains += [replies.present - replies.retrained] if replies else []
        reasons = {
            f"{self.held_out_turns} held-out turns are too few to judge by (it takes "
            f"{_FEWEST_HELD_OUT})": self.held_out_turns < _FEWEST_HELD_OUT,
            "it gets fewer held-out labels right": labels and labels.retrained < labels.present,
            "it is no nearer to the held-out corrections": any(gain <= 0 for gain in gains),
            f"it loses {lost:.1f} points on public data": lost > MOST_POINTS_LOST,
        }
        return [reason for reason, holds in reasons.items() if holds]

    def table(self) -> str:
        low, high = self.public_change_interval
        rows = {
            "Held-out labels right, %": self.label_accuracy,
            "Probability given to those labels, %": self.label_probability,
            "Perplexity of held-out corrected replies": self.reply_perplexity,
            "Public validation accuracy, %": self.public_accuracy,
        }
        lines = [f"{'':42}{'present':>9}{'retrained':>11}"]
        lines += [f"{name:42}{row[0]:9.1f}{row[1]:11.1f}" for name, row in rows.items() if row]
        return "\n".join(
            [
                f"Learned from {self.lessons} turns of {len(self.learned_from)} participants; "
                f"tested on {self.held_out_turns} turns of {len(self.held_out)} others.",
                *lines,
                f"The public change, on {self.public_conversations} conversations, lies from "
                f"{low:+.1f} to {high:+.1f} points (95 %).",
            ]
        )
