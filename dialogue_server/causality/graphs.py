"""Algorithm 1: the concepts between an emotion clause's causes and its feeling."""

from collections import defaultdict
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from dialogue_server.causality.explanation import Role
from dialogue_server.causality.knowledge import Knowledge
from dialogue_server.causality.vectors import WordVectors

HOPS, NEIGHBOURS = 2, 16  # H and K
_SHORTLIST = 4 * NEIGHBOURS  # by strength: comparing every neighbour would take most of the time
_STRENGTH_WEIGHT = 1.0  # similarity alone would keep only more words for the feeling
_LINKS_IN = 3  # to one concept


class Triple(NamedTuple):
    source: str
    relation: int
    target: str
    strength: float


@dataclass(frozen=True)
class Graph:
    roles: dict[str, Role]
    triples: list[Triple]  # in order of hop, and a concept's all at one hop

    def path(self, starts: list[str], feeling: str) -> list[str]:
        """The strongest chain from one of `starts` to `feeling`, or else to any emotion concept."""
        chains = [([word], 1.0) for word in starts]
        for source, _, target, strength in self.triples:
            chains += [([*c, target], min(s, strength)) for c, s in chains if c[-1] == source]
        ends = [(c, s) for c, s in chains if self.roles.get(c[-1]) == "emotion"]
        return max(ends, key=lambda end: (end[0][-1] == feeling, end[1]), default=([], 0))[0]


def build_graph(
    causes: list[str],
    emotions: list[str],
    knowledge: Knowledge,
    vectors: WordVectors,
    hops: int = HOPS,
    neighbours: int = NEIGHBOURS,
) -> Graph:
    """A word that is in both lists is a cause concept."""
    roles: dict[str, Role] = dict.fromkeys(causes, "cause")
    roles |= {word: "emotion" for word in emotions if word not in roles}
    reached, frontier, triples = set(causes), causes, []
    for _ in range(hops):
        arriving: dict[str, list[Triple]] = defaultdict(list)
        pull: dict[str, float] = defaultdict(float)
        for word in frontier:
            for relation, tail, strength in knowledge.neighbours(word):
                if tail not in reached:
                    arriving[tail].append(Triple(word, relation, tail, strength))
                    pull[tail] += strength
        tails = nlargest(_SHORTLIST, (tail for tail in pull if tail not in roles), pull.__getitem__)
        similarity = (vectors.of(tails) @ vectors.of(emotions).T).max(1, initial=0)
        merit = similarity + _STRENGTH_WEIGHT * np.array([pull[tail] for tail in tails])
        frontier = [tails[number] for number in np.argsort(-merit, kind="stable")[:neighbours]]
        # An emotion concept ends a path.
        for tail in [*frontier, *(word for word in emotions if word in arriving)]:
            roles.setdefault(tail, "between")
            reached.add(tail)
            triples += nlargest(_LINKS_IN, arriving[tail], lambda triple: triple.strength)
    return Graph(roles, triples)
