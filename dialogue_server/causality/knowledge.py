"""The knowledge graph: each word's strongest neighbours, read from indexes on disk."""

import sqlite3
import threading
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from dialogue_server.causality.concepts import base_forms, may_have_edges, names_a_group
from model_kit.errors import SetupError

# The files hold positions in this tuple, so a change to it is a change of FORMAT.
RELATIONS: tuple[str, ...] = (
    # Learned from dialogues.
    *("Evokes", "AnsweredWith", "ToldWith"),
    # ConceptNet's, merged. These three read the same both ways.
    *("RelatedTo", "SimilarTo", "Antonym"),
    # Each of the rest is followed by its reverse.
    *("Causes", "CausedBy"),
    *("MotivatedBy", "Motivates"),
    *("HasSubevent", "SubeventOf"),
    *("Requires", "RequiredBy"),
    *("Desires", "DesiredBy"),
    *("IsA", "HasKind"),
    *("PartOf", "HasPart"),
    *("AtLocation", "LocationOf"),
    *("UsedFor", "DoneWith"),
    *("CapableOf", "DoneBy"),
    *("HasProperty", "PropertyOf"),
)

SHIPPED_ASSOCIATIONS = Path(__file__).with_name("associations.sqlite3")

APPLICATION_ID = int.from_bytes(b"EmKG")
FORMAT = 1
MOST_NEIGHBOURS = 32
FULL_STRENGTH = 1000  # strengths are stored as whole numbers, which take a quarter of the space

_CACHED_WORDS = 4096
_EDGES = f"""
    SELECT relation, tails.word, strength / {FULL_STRENGTH}.0 FROM words AS heads
    JOIN edges ON edges.head = heads.id JOIN words AS tails ON tails.id = edges.tail
    WHERE heads.word = ? LIMIT {MOST_NEIGHBOURS}
"""


class Edge(NamedTuple):
    relation: int  # a position in RELATIONS
    tail: str
    strength: float  # 0 to 1


def strongest(edges: list[Edge]) -> list[Edge]:
    """One edge for each tail, strongest first."""
    best: dict[str, Edge] = {}
    for edge in sorted(edges, key=attrgetter("strength"), reverse=True):
        best.setdefault(edge.tail, edge)
    return list(best.values())


class Knowledge:
    """Several indexes read as one graph. Any thread may use it."""

    def __init__(self, *paths: Path) -> None:
        self._indexes = [_Index(path) for path in paths]
        self._cached = lru_cache(_CACHED_WORDS)(self._look_up)

    def neighbours(self, word: str) -> tuple[Edge, ...]:
        """Strongest first, one for each tail, and at most MOST_NEIGHBOURS from each file."""
        return self._cached(word)

    def words(self) -> set[str]:
        """Every concept. This reads the whole of each file's vocabulary."""
        return {word for index in self._indexes for [word] in index.rows("SELECT word FROM words")}

    def close(self) -> None:
        for index in self._indexes:
            index.close()

    def _look_up(self, word: str) -> tuple[Edge, ...]:
        word = word.lower()
        if not may_have_edges(word):
            return ()
        edges = []
        for index in self._indexes:
            edges += index.edges(word) or next(filter(None, map(index.edges, base_forms(word))), [])
        # Here too, since a file may be older than the list of groups.
        return tuple(e for e in strongest(edges) if e.tail != word and not names_a_group(e.tail))


class _Index:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        if not path.is_file():
            raise self._refusal("there is no such file")
        try:
            # Immutable spares a file lock at each lookup. The writer only ever replaces a file.
            address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
            self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
            [[application]] = self._database.execute("PRAGMA application_id")
            [[version]] = self._database.execute("PRAGMA user_version")
        except sqlite3.Error as error:
            raise self._refusal(str(error)) from error
        if application != APPLICATION_ID:
            raise self._refusal("it is another kind of file")
        if version != FORMAT:
            raise self._refusal(f"it has format {version}, and this version reads {FORMAT}")
        self.edges("")  # so that a missing table shows now, and not in a conversation

    def edges(self, word: str) -> list[Edge]:
        return list(map(Edge._make, self.rows(_EDGES, word)))

    def rows(self, query: str, *values: str) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._refusal(str(error)) from error

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _refusal(self, cause: str) -> SetupError:
        fix = (
            "install empathos again"
            if self._path == SHIPPED_ASSOCIATIONS
            else "make it again with `empathos data fetch conceptnet --force`, or set --conceptnet"
        )
        return SetupError(f"Cannot read the knowledge graph {self._path} ({cause}): {fix}.")
