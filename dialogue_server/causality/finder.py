"""The causes of a turn's feeling, and a causality graph for each clause that has one."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.agent.agent import Script
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.concepts import content_words, is_decent
from dialogue_server.causality.explanation import CausalityGraph, Cause, Link
from dialogue_server.causality.extractor import Extractor
from dialogue_server.causality.graphs import HOPS, Graph, build_graph
from dialogue_server.causality.knowledge import RELATIONS, Knowledge
from dialogue_server.causality.lines import Line
from dialogue_server.causality.vectors import WordVectors

# These bound a turn's work, however long the conversation.
_EXCHANGES, _EARLIER_CLAUSES, _EMOTION_CLAUSES = 8, 64, 8
_GRAPHS, _CAUSES, _CONCEPTS = 3, 3, 10
_PERSON, _ROBOT = 0, 1


@dataclass(frozen=True)
class Explained:
    clause: str
    causes: list[Cause]
    graph: Graph

    def shown(self) -> CausalityGraph:
        return CausalityGraph(
            clause=self.clause,
            causes=[cause.text for cause in self.causes],
            concepts=self.graph.roles,
            links=[
                Link(source=source, relation=RELATIONS[relation], target=target)
                for source, relation, target, _ in self.graph.triples
            ],
        )


@dataclass(frozen=True)
class Finding:
    causes: list[Cause] = field(default_factory=list)  # the likeliest first
    clauses: list[Explained] = field(default_factory=list)
    gist: np.ndarray | None = None  # the clauses' meanings, each by its weight as a cause


class Finder:
    def __init__(self, extractor: Extractor, knowledge: Knowledge) -> None:
        self.extractor, self.knowledge = extractor, knowledge
        self.vectors = WordVectors(extractor.weights.base_model)
        self._known = WeakKeyDictionary[Context, dict[str, Line]]()

    def read_ahead(self, context: Context, script: Script) -> None:
        self._read(context, [text for text, _, _ in _transcript(script)])

    def find(
        self, context: Context, script: Script, said: str, emotion: str, hops: int = HOPS
    ) -> Finding:
        """Only the person's clauses count as causes: the robot's mostly echo them."""
        if emotion == NEUTRAL:
            return Finding()
        index = script.forgotten + len(script.exchanges) + 1
        transcript = [*_transcript(script), (said, _PERSON, index)]
        lines = self._read(context, [text for text, _, _ in transcript])
        while sum(len(line.clauses) for line in lines[:-1]) > _EARLIER_CLAUSES:
            del lines[0], transcript[0]
        if not (latest := lines[-1].clauses):
            return Finding()
        emotions = range(len(latest))[-_EMOTION_CLAUSES:]
        rows = [
            (clause, speaker, turn)
            for line, (_, speaker, turn) in zip(lines, transcript, strict=True)
            for clause in line.clauses
        ]
        scores = self.extractor.scores(lines, [speaker for _, speaker, _ in transcript], emotions)
        scores *= [speaker == _PERSON for _, speaker, _ in rows]
        clauses = []
        for row in sorted(np.argsort(-scores.max(1))[:_GRAPHS]):
            causes = [
                Cause(text=rows[n][0], turn=rows[n][2], score=round(float(scores[row, n]), 3))
                for n in np.argsort(-scores[row])[:_CAUSES]
                if scores[row, n] >= self.extractor.threshold
            ]
            if causes:
                clauses.append(self._explain(latest[emotions[row]], causes, emotion, hops))
        weights = scores.max(0)
        meanings = np.concatenate([line.meanings for line in lines])
        return Finding(_ranked(clauses), clauses, weights @ meanings / max(weights.sum(), 1))

    def _explain(self, clause: str, causes: list[Cause], emotion: str, hops: int) -> Explained:
        seeds = concepts_in(" ".join(cause.text for cause in causes))
        felt = [*dict.fromkeys([*concepts_in(clause), emotion])]
        # A word for the feeling is no cause of it.
        seeds = [word for word in seeds if word != emotion]
        graph = build_graph(seeds, felt, self.knowledge, self.vectors, hops)
        for cause in causes:
            starts = [word for word in concepts_in(cause.text) if word in seeds]
            cause.path = graph.path(starts, emotion)
        return Explained(clause, causes, graph)

    def _read(self, context: Context, texts: list[str]) -> list[Line]:
        known = self._known.get(context, {})
        self._known[context] = lines = {
            text: known.get(text) or self.extractor.read(text) for text in dict.fromkeys(texts)
        }
        return [lines[text] for text in texts]


def concepts_in(text: str) -> list[str]:
    return [*filter(is_decent, content_words(text))][:_CONCEPTS]


def _transcript(script: Script) -> list[tuple[str, int, int]]:
    """Each line, its speaker and its turn."""
    lines = [(script.situation, _PERSON, 0)] if script.situation else []
    for turn, (said, reply) in [*enumerate(script.exchanges, script.forgotten + 1)][-_EXCHANGES:]:
        lines += [(said, _PERSON, turn), (reply, _ROBOT, turn)] if said or reply else []
    return lines


def _ranked(clauses: list[Explained]) -> list[Cause]:
    best: dict[str, Cause] = {}
    for cause in sorted((c for clause in clauses for c in clause.causes), key=lambda c: -c.score):
        best.setdefault(cause.text, cause)
    return [*best.values()][:_CAUSES]
