"""The part of a causality graph, and the few decoding steps, that a drawing has room for."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean
from typing import get_args

from dialogue_server.causality.explanation import CausalityGraph, Link, Role, Step

ROLES: tuple[Role, ...] = get_args(Role)
_CONCEPTS, _COLUMN, _PANELS = 14, 8, 4
_Lists = dict[str, list[str]]


@dataclass(frozen=True)
class Panel:
    so_far: str
    step: Step | None
    said: set[str]


@dataclass(frozen=True)
class Excerpt:
    columns: list[list[str]]  # One for each role, from the top down.
    links: list[Link]
    panels: list[Panel]


def excerpt(graph: CausalityGraph, steps: list[Step], reply: str) -> Excerpt:
    text, ends = "".join(s.token for s in steps), list(accumulate(len(s.token) for s in steps))
    # The step at which each concept of the reply begins, or -1 if no step accounts for it.
    said = {
        concept: bisect_right(ends, found.start()) if (found := _find(concept, text)) else -1
        for concept in graph.concepts
        if _find(concept, reply)
    }
    telling = sorted(range(len(steps)), key=lambda n: (n not in said.values(), -steps[n].gate))
    panels = [
        Panel(_to_end_of_word(text, ends[n]), steps[n], {c for c in said if said[c] <= n})
        for n in sorted(telling[:_PANELS])
    ] or [Panel(reply, None, set(said))]
    weights = [panel.step.weights for panel in panels if panel.step] or [{}]
    ranked = sorted(graph.concepts, key=lambda c: -max(w.get(c, 0) for w in weights))

    pairs = {(link.source, link.target) for link in graph.links}
    neighbours = {a: [b for b in ranked if (a, b) in pairs or (b, a) in pairs] for a in ranked}
    causes, _, feelings = _columns(graph, ranked)
    routes = {
        c: [*_path(c, causes, neighbours)[:0:-1], c, *_path(c, feelings, neighbours)[1:]]
        for c in ranked
    }
    shown = _choose(graph, ranked, [c for c in ranked if c in said], routes)
    columns = _untangled(_columns(graph, shown), neighbours)
    return Excerpt(columns, _links(graph, shown, routes), panels)


def _columns(graph: CausalityGraph, concepts: Collection[str]) -> list[list[str]]:
    return [[c for c in concepts if graph.concepts[c] == role] for role in ROLES]


def _find(concept: str, text: str) -> re.Match[str] | None:
    words = r"[\s_]+".join(map(re.escape, re.split(r"[\s_]+", concept)))
    return re.search(rf"(?<!\w){words}(?!\w|'t\b)", text, re.IGNORECASE) if concept else None


def _to_end_of_word(text: str, end: int) -> str:
    while 0 < end < len(text) and text[end - 1 : end + 1].isalnum():
        end += 1
    return text[:end]


def _choose(graph: CausalityGraph, ranked: list[str], said: list[str], routes: _Lists) -> list[str]:
    causes, _, feelings = _columns(graph, ranked)
    joined = [c for c in causes if {*routes[c]} & {*feelings}]
    needed = [*said[:_PANELS], *ranked[:2], *causes[:2], *feelings[:1]]
    wishes = [
        *([c] for c in needed),
        *(routes[c] for c in joined[:1] + needed),
        *([c] for c in said + ranked[:4] + causes[:4] + feelings[:2]),
        *routes.values(),
    ]
    shown: dict[str, None] = {}
    for wish in wishes:
        more = shown | dict.fromkeys(wish)
        if len(more) <= _CONCEPTS and max(map(len, _columns(graph, more))) <= _COLUMN:
            shown = more
    return list(shown)


def _path(start: str, goals: list[str], neighbours: _Lists) -> list[str]:
    """A shortest one, by way of the heavier concepts; empty if there is none."""
    paths, queue = {start: [start]}, deque([start])
    while queue:
        if (here := queue.popleft()) in goals:
            return paths[here]
        for there in neighbours[here]:
            if there not in paths:
                paths[there] = [*paths[here], there]
                queue.append(there)
    return []


def _untangled(columns: list[list[str]], neighbours: _Lists) -> list[list[str]]:
    """Fewer lines cross when each concept moves to the mean height of its neighbours."""
    for column in [columns[1], columns[0], columns[2]] * 3:
        height = {c: (row + 0.5) / len(each) for each in columns for row, c in enumerate(each)}
        pull = {c: [height[n] for n in neighbours[c] if n in height] or [1] for c in column}
        column.sort(key={c: fmean(heights) for c, heights in pull.items()}.__getitem__)
    return columns


def _links(graph: CausalityGraph, shown: list[str], routes: _Lists) -> list[Link]:
    """One a pair, towards the feeling if there is a choice; within a column, only on a route."""
    column = {concept: ROLES.index(graph.concepts[concept]) for concept in shown}
    trodden = {frozenset(pair) for concept in shown for pair in pairwise(routes[concept])}
    among = [link for link in graph.links if link.source in column and link.target in column]
    among.sort(key=lambda link: column[link.target] - column[link.source])
    by_pair = {frozenset((link.source, link.target)): link for link in among}
    return [
        k for ends, k in by_pair.items() if column[k.source] != column[k.target] or ends in trodden
    ]
