"""A study summed up by condition. The participant is the unit, however much each one talked."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit

from dialogue_server.conversation.conditions import EVERYTHING, Condition
from dialogue_server.store.archive import KeptTurn, Scope, Summary
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Study

MEASURES = {
    "valence": "Valence of the words",
    "change": "Change in valence, first turn to last",
    "words": "Words a turn",
    "seconds": "Seconds to the first clause",
}
PLOTTED_TURNS = 20


class Interval(NamedTuple):
    mean: float
    margin: float | None  # to either side, at 95 %; None for a single participant


@dataclass
class _Mean:
    total: float = 0.0
    count: int = 0

    def add(self, value: float) -> None:
        self.total, self.count = self.total + value, self.count + 1


@dataclass
class Arm:
    """All that happened under one condition."""

    counts: Counter[str] = field(default_factory=Counter)
    emotions: Counter[str] = field(default_factory=Counter)
    authors: Counter[str] = field(default_factory=Counter)
    writers: Counter[str] = field(default_factory=Counter)
    participants: set[str] = field(default_factory=set)
    setups: set[str] = field(default_factory=set)
    _means: dict[str | int, dict[str, _Mean]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(_Mean))
    )

    def add(self, session: Summary, turns: Iterable[KeptTurn]) -> None:
        who, first, said = session.participant or session.id, 0.0, 0
        for turn in turns:
            self.authors.update(filter(None, [turn.author]))
            self.writers.update(filter(None, [turn.writer]))
            self.setups.update(filter(None, [turn.setup]))
            self._tally(turn)
            if turn.misheard:
                self.counts["misheard"] += 1
                continue
            if not (words := turn.affect.text):
                self.counts["unprompted"] += 1
                continue
            if not _ran_under(turn, session.switches):
                self.counts["moved"] += 1
                continue
            first, last, said = first if said else words.valence, words.valence, said + 1
            self.emotions[words.emotion] += 1
            self._means["valence"][who].add(words.valence)
            self._means["words"][who].add(len(turn.heard.split()))
            if said <= PLOTTED_TURNS:
                self._means[said][who].add(words.valence)
            if "first_clause" in turn.timings_ms:
                self._means["seconds"][who].add(turn.timings_ms["first_clause"] / 1000)
        self.counts["conversations"] += 1
        if said:
            self.participants.add(who)
        if said > 1:
            self._means["change"][who].add(last - first)

    def values(self, measure: str | int) -> list[float]:
        """One for each participant. A number asks for the valence at that turn."""
        return [mean.total / mean.count for mean in self._means[measure].values()]

    def interval(self, measure: str | int) -> Interval | None:
        if len(values := self.values(measure)) < 2:
            return Interval(values[0], None) if values else None
        error = stdev(values) / math.sqrt(len(values))
        return Interval(fmean(values), float(stdtrit(len(values) - 1, 0.975)) * error)

    def _tally(self, turn: KeptTurn) -> None:
        self.counts.update(filter(None, [turn.safety]))
        label = turn.review and turn.review.emotion
        self.counts.update(
            turns=1,
            interrupted=turn.interrupted,
            labelled=bool(label),
            agreed=bool(turn.affect.fused and label == turn.affect.fused.emotion),
        )


def _ran_under(turn: KeptTurn, condition: Condition) -> bool:
    """Outside a study, everything was on."""
    if turn.condition:
        return turn.condition == condition.name
    return condition == EVERYTHING.model_copy(update={"name": condition.name})


def arms_of(store: Store, study: Study) -> dict[str, Arm]:
    arms = {condition.name: Arm() for condition in study.conditions}
    for session in store.archive.each_session(Scope(study=study.name)):
        assert session.condition
        arms[session.condition.name].add(session, store.archive.each_turn(session.id))
    return arms
