"""Turn ConceptNet's assertions into a knowledge graph of single, decent and mostly common words."""

import re
from array import array
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from dialogue_server.causality.concepts import base_forms, content_words, is_decent
from dialogue_server.causality.knowledge import (
    MOST_NEIGHBOURS,
    RELATIONS,
    SHIPPED_ASSOCIATIONS,
    Edge,
    Knowledge,
)
from dialogue_server.training.causes.graph_file import write_graph
from dialogue_server.training.fetching.conceptnet_rows import english_rows

# Ours, its reverse, how much it says about a feeling's cause, and ConceptNet's relations that it
# merges. The rest (etymology, spelling, topics, negations and DBpedia's) are left out.
_MERGES = (
    ("RelatedTo", "RelatedTo", 0.7, "RelatedTo SymbolOf"),
    ("SimilarTo", "SimilarTo", 0.8, "Synonym SimilarTo DefinedAs FormOf"),
    ("Antonym", "Antonym", 0.6, "Antonym DistinctFrom"),
    ("Causes", "CausedBy", 1.0, "Causes CausesDesire"),
    ("CausedBy", "Causes", 0.8, "CreatedBy"),
    ("MotivatedBy", "Motivates", 1.0, "MotivatedByGoal"),
    ("HasSubevent", "SubeventOf", 0.9, "HasSubevent HasFirstSubevent HasLastSubevent Entails"),
    ("Requires", "RequiredBy", 0.9, "HasPrerequisite"),
    ("Desires", "DesiredBy", 0.9, "Desires"),
    ("IsA", "HasKind", 0.8, "IsA InstanceOf MannerOf"),
    ("PartOf", "HasPart", 0.7, "PartOf"),
    ("HasPart", "PartOf", 0.7, "HasA MadeOf"),
    ("AtLocation", "LocationOf", 0.7, "AtLocation LocatedNear"),
    ("UsedFor", "DoneWith", 0.8, "UsedFor"),
    ("CapableOf", "DoneBy", 0.8, "CapableOf"),
    ("HasProperty", "PropertyOf", 0.8, "HasProperty ReceivesAction"),
)
_MERGE_OF = {name: number for number, merge in enumerate(_MERGES) for name in merge[3].split()}

# Most causal assertions are phrases. These words come off one without changing its sense.
_PADDING = re.compile(
    "(?:(?:an?|the|to|you|your|will|be|being|are|become|becoming|feel|feeling|get|getting) )+"
)
# Wiktionary's usage labels, which name far more offensive words than a blocklist can.
_WARNINGS = re.compile("vulgar|offensive|derogatory|pejorative|slur")
_MOST_INDECENT_FRACTION = 0.15  # of an uncommon word's assertions
_INHERITED = 0.7  # of the strength, when "dogs" takes an edge of "dog"
_INDECENT, _NO_CONCEPT = -1, -2


def import_conceptnet(source: Path, index: Path) -> int:
    """Returns the number of edges kept."""
    return write_graph(_Graph(_Assertions(source)).neighbours(), index)


class _Assertions:
    """Those between concepts, in packed columns: as Python objects they would fill a gigabyte."""

    def __init__(self, source: Path) -> None:
        self.words: list[str] = []
        self.ids: dict[str, int] = {}
        self.heads, self.tails, self.merges = array("i"), array("i"), array("b")
        self.weights = array("f")
        self.warned, self.beside_indecent = array("i"), array("i")
        for relation, head, tail, weight in english_rows(source):
            if relation in _MERGE_OF and weight > 0:
                self._add(_MERGE_OF[relation], self._id(head), self._id(tail), weight)
            elif relation == "HasContext" and (_WARNINGS.search(tail) or not is_decent(tail)):
                self.warned.append(self._id(head))

    def _add(self, merge: int, head: int, tail: int, weight: float) -> None:
        if min(head, tail) == _INDECENT:
            self.beside_indecent.append(max(head, tail))
        elif min(head, tail) >= 0 and head != tail:
            self.heads.append(head)
            self.tails.append(tail)
            self.merges.append(merge)
            self.weights.append(min(weight, 100))

    def _id(self, term: str) -> int:
        if " " in term:
            padding = _PADDING.match(term)
            term = term[padding.end() :] if padding else term
            if " " in term:
                return _NO_CONCEPT
        if term not in self.ids:
            if not is_decent(term):
                self.ids[term] = _INDECENT
            elif content_words(term) != [term]:
                self.ids[term] = _NO_CONCEPT
            else:
                self.ids[term] = len(self.words)
                self.words.append(term)
        return self.ids[term]


class _Graph:
    """Each assertion in both directions, sorted by head and then by strength."""

    def __init__(self, assertions: _Assertions) -> None:
        self._words, self._ids = assertions.words, assertions.ids
        heads = np.concatenate([assertions.heads, assertions.tails])
        tails = np.concatenate([assertions.tails, assertions.heads])
        merges, weights = np.asarray(assertions.merges), np.asarray(assertions.weights)
        forward, reverse = (
            np.array([RELATIONS.index(merge[side]) for merge in _MERGES], np.int8)
            for side in (0, 1)
        )
        telling = np.array([merge[2] for merge in _MERGES], np.float32)
        commonness = self._commonness(self._counts(heads), assertions)
        strengths = np.tile(telling[merges] * weights / (weights + 1), 2) * commonness[tails]
        strengths[commonness[heads] == 0] = 0
        order = np.lexsort((-strengths, heads))
        self._starts = np.concatenate([[0], np.cumsum(self._counts(heads))])
        self._relations = np.concatenate([forward[merges], reverse[merges]])[order]
        self._tails, self._strengths = tails[order], strengths[order]
        self._allowed = commonness > 0

    def neighbours(self) -> Iterator[tuple[str, list[Edge]]]:
        for number, word in enumerate(self._words):
            if not self._allowed[number]:
                continue
            bases = [base for base in base_forms(word) if self._ids.get(base, -1) >= 0]
            edges = self._edges(word, 1.0)
            # ConceptNet says little of inflected words, and people's words are mostly inflected.
            if bases and edges:
                edges += self._edges(bases[0], _INHERITED)
            yield word, edges

    def _edges(self, word: str, fraction: float) -> list[Edge]:
        start, end = self._starts[self._ids[word] : self._ids[word] + 2]
        # More than are kept, since a tail may come several times.
        span = slice(start, min(end, start + 4 * MOST_NEIGHBOURS))
        columns = (self._relations, self._tails, self._strengths)
        edges = [
            Edge(relation, self._words[tail], strength * fraction)
            for relation, tail, strength in zip(*(c[span].tolist() for c in columns), strict=True)
            if strength
        ]
        # A word's own inflections say nothing, and a word with no other edge is found by its base.
        bases = base_forms(word)
        return [
            edge
            for edge in edges
            if edge.tail not in bases
            and not (edge.tail[:2] == word[:2] and word in base_forms(edge.tail))
        ]

    def _commonness(self, degrees: np.ndarray, assertions: _Assertions) -> np.ndarray:
        """1 for a word of the shipped graph, which people say, and less for any other.

        0 for another that is labelled offensive, or that is often tied to blocked words.
        """
        commonness = np.asarray(np.minimum(0.5, np.log1p(degrees) / 10), np.float32)
        indecent = self._counts(assertions.beside_indecent)
        commonness[indecent > _MOST_INDECENT_FRACTION * (degrees + indecent)] = 0
        commonness[self._counts(assertions.warned) > 0] = 0
        with closing(Knowledge(SHIPPED_ASSOCIATIONS)) as spoken:
            known = [self._ids.get(word, -1) for word in spoken.words()]
        commonness[self._counts(known) > 0] = 1
        return commonness

    def _counts(self, ids: "np.ndarray | array[int] | list[int]") -> np.ndarray:
        found = np.asarray(ids, np.int32)
        return np.bincount(found[found >= 0], minlength=len(self._words))
