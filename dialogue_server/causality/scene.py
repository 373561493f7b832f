"""A turn's causality graphs as the arrays that the reasoner's equations take."""

from typing import NamedTuple

import numpy as np

from dialogue_server.causality.finder import Finding, concepts_in
from dialogue_server.causality.vectors import WordVectors
from model_kit.layers import Array

ROLES = ("cause", "between", "emotion")
DISCOUNT = 0.8  # gamma


class Scene(NamedTuple):
    """The graphs side by side, with their concepts and triples numbered throughout."""

    vectors: Array  # for each concept
    roles: Array
    causeness: Array  # the score of the clause that it came from, or 0
    sources: Array  # for each triple
    relations: Array
    targets: Array
    strengths: Array
    incoming: Array  # [concepts, triples]: takes the mean of the triples that lead to a concept
    triples_of: Array  # [graphs, triples]: takes the mean of a graph's
    causes_of: Array  # [graphs, concepts]: likewise, of its cause concepts
    # Equation 15 is linear in the triples' relevance: scores = start + flow @ relevance.
    start: Array
    flow: Array
    gist: Array


def words_of_scene(finding: Finding) -> list[str]:
    return [word for clause in finding.clauses for word in clause.graph.roles]


def scene_of(finding: Finding, vectors: WordVectors) -> Scene:
    roles, causeness, homes = list[int](), list[float](), list[int]()
    triples: list[tuple[int, int, int]] = []
    for home, clause in enumerate(finding.clauses):
        number = {word: n for n, word in enumerate(clause.graph.roles, len(roles))}
        scores = {word: c.score for c in clause.causes[::-1] for word in concepts_in(c.text)}
        roles += map(ROLES.index, clause.graph.roles.values())
        causeness += [scores.get(word, 0) for word in number]
        homes += [home] * len(number)
        triples += [(number[t.source], t.relation, number[t.target]) for t in clause.graph.triples]
    sources, relations, targets = np.array(triples, int).reshape(-1, 3).T
    strengths = [triple.strength for clause in finding.clauses for triple in clause.graph.triples]
    is_cause = np.array(roles) == ROLES.index("cause")
    in_graph = np.arange(len(finding.clauses))[:, None] == homes
    incoming = _means(np.arange(len(roles))[:, None] == targets)
    start, flow = is_cause.astype(np.float32), np.zeros_like(incoming)
    # Triples are in order of hop, so a source's score is whole before it is passed on.
    for triple, (source, _, target) in enumerate(triples):
        fraction = incoming[target, triple]
        start[target] += fraction * DISCOUNT * start[source]
        flow[target] += fraction * DISCOUNT * flow[source]
        flow[target, triple] += fraction
    return Scene(
        vectors.of(words_of_scene(finding)),
        np.array(roles),
        np.array(causeness, np.float32)[:, None],
        sources,
        relations,
        targets,
        np.array(strengths, np.float32)[:, None],
        incoming,
        _means(in_graph[:, sources]),
        _means(in_graph & is_cause),
        start,
        flow,
        np.asarray(finding.gist, np.float32),
    )


def _means(members: np.ndarray) -> np.ndarray:
    return np.asarray(members / np.maximum(members.sum(1, keepdims=True), 1), np.float32)
