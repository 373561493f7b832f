"""The statistics of a set of turns."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from empathos.bench.exchange import Outcome

Figures = dict[str, Any]


def percentile(values: Sequence[float], rank: float) -> float | None:
    return float(np.percentile(values, rank)) if values else None


def summary(outcomes: Sequence[Outcome]) -> Figures:
    """The waits are of finished turns: systems differ too much in which paused ones they cut."""
    finished = [turn for turn in outcomes if not turn.paused]
    paused = [turn for turn in outcomes if turn.paused]
    median, slow = (percentile(waits(finished), rank) for rank in (50, 95))
    stages: dict[str, list[float]] = {}
    for turn in finished:
        for name, done in turn.stages_ms.items():
            stages.setdefault(name, []).append(done)
    return {
        "median_ms": median,
        "p95_ms": slow,
        "p95_over_median": slow / median if slow and median else None,
        "paused_median_ms": percentile(waits(paused), 50),
        "first_clause_words": percentile([len(clause.split()) for clause in clauses(finished)], 50),
        "eighth_word_ms": percentile([t.eighth_word_ms for t in finished if t.eighth_word_ms], 50),
        "ran_dry": sum(turn.ran_dry for turn in outcomes),
        "finished": len(finished),
        "paused": len(paused),
        "finished_cut_ins": sum(turn.cut_in for turn in finished),
        "paused_cut_ins": sum(turn.cut_in for turn in paused),
        "unanswered": sum(turn.first_clause is None for turn in outcomes),
        "stages_ms": {name: percentile(times, 50) for name, times in stages.items()},
        "turns": [asdict(turn) for turn in outcomes],
    }


def waits(outcomes: Sequence[Outcome]) -> list[float]:
    return [turn.wait_ms for turn in outcomes if turn.wait_ms is not None]


def clauses(outcomes: Sequence[Outcome]) -> list[str]:
    """The first clauses that were timed."""
    return [t.first_clause for t in outcomes if t.first_clause and t.wait_ms is not None]
