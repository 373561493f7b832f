"""The parts of the agent's evaluation. Each can be run by itself."""

import random
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dialogue_server.agent.agent import Agent
from dialogue_server.models import load_agent
from dialogue_server.settings import Settings
from dialogue_server.training.agent.mixture import recognised, vocabulary_of
from dialogue_server.training.corpora import Dialogue, Split, empathetic_dialogues, neutral_turns
from dialogue_server.training.report.baseline import score_baseline
from dialogue_server.training.report.replies import judge_next_sentence, judge_replies
from dialogue_server.training.report.scoring import Outcome, score
from dialogue_server.training.report.statistics import Figures, compare, figure, hits, summarise

# How much the slower side checks draw. The two protocols and the baseline take the whole split.
_RECOGNISED, _EXACT, _NEUTRAL = 700, 150, 600
_REPLIES, _NEXT_SENTENCE, _MOOD_CHANGES = 500, 150, 100


class Evaluation:
    def __init__(self, settings: Settings, split: Split, limit: int | None) -> None:
        self._settings = settings.model_copy(update={"threads": 1})  # see `in_parallel`
        self._split, self._limit = split, limit
        corpus = empathetic_dialogues(settings.data, split)
        self._situated = random.Random(0).sample(corpus, len(corpus))[:limit]
        self._bare = [replace(dialogue, situation=None) for dialogue in self._situated]
        self._scored: dict[bool, list[Outcome]] = {}

    @cached_property
    def _agent(self) -> Agent:
        return load_agent(self._settings)

    def _outcomes(self, situated: bool, count: int | None = None) -> list[Outcome]:
        """Of the first `count` conversations, scoring none twice."""
        known = self._scored.setdefault(situated, [])
        dialogues = self._situated if situated else self._bare
        known += score(self._agent, dialogues[len(known) : count], replies=situated)
        return known[:count]

    def situation(self) -> Figures:
        return summarise(self._outcomes(situated=True))

    def dialogue(self) -> Figures:
        return summarise(self._outcomes(situated=False))

    def baseline(self) -> Figures:
        training = empathetic_dialogues(self._settings.data, "train")
        bare = [replace(dialogue, situation=None) for dialogue in training]
        return {
            "situation": summarise(score_baseline(training, self._situated)),
            "dialogue": summarise(score_baseline(bare, self._bare)),
        }

    def recogniser(self) -> Figures:
        rng, vocabulary = random.Random(0), vocabulary_of(self._bare)
        rough = [recognised(dialogue, vocabulary, rng) for dialogue in self._bare[:_RECOGNISED]]
        outcomes = score(self._agent, rough, replies=False)
        return compare(outcomes, self._outcomes(situated=False, count=_RECOGNISED))

    def int8(self) -> Figures:
        exact = score(load_agent(self._settings, exact=True), self._situated[:_EXACT], replies=True)
        return compare(self._outcomes(situated=True, count=_EXACT), exact)

    def neutral(self) -> Figures:
        turns = neutral_turns(self._settings.data, self._split)
        drawn = random.Random(0).sample(turns, len(turns))[:_NEUTRAL][: self._limit]
        outcomes = score(self._agent, [*map(Dialogue.neutral, drawn)], replies=False)
        return {"turns": len(drawn), "read_as_neutral": figure(hits(outcomes))}

    def mood(self) -> Figures:
        """An opening read after a whole conversation of the other valence, and read alone."""
        sad, glad = (
            [d for d in self._bare if d.exchanges[0].emotion in emotions.split()]
            for emotions in ("sad devastated lonely disappointed", "joyful excited proud grateful")
        )
        pairs = [*zip(sad, glad, strict=False)][: _MOOD_CHANGES // 2]
        pairs += [(second, first) for first, second in pairs]
        if not pairs:
            return {"conversations": 0}
        signs = np.repeat([1, -1], len(pairs) // 2)
        alone = [second.opening() for _, second in pairs]
        after = [Dialogue(a.exchanges + b.opening().exchanges) for a, b in pairs]
        return {"conversations": len(pairs)} | {
            f"right_valence_{name}": figure(
                signs * [o.point.valence for o in score(self._agent, dialogues, replies=False)] > 0
            )
            for name, dialogues in (("after_the_change", after), ("alone", alone))
        }

    def replies(self) -> Figures:
        return judge_replies(self._agent, self._settings, self._bare[:_REPLIES])

    def ranking(self) -> Figures:
        return judge_next_sentence(self._agent, self._bare[:_NEXT_SENTENCE])

    def ablation(self, out: Path) -> Figures:
        from dialogue_server.training.report.ablation import ablate  # needs torch

        return ablate(self._settings, self._bare, out)
