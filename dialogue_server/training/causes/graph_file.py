"""Write a knowledge graph in the format that `Knowledge` reads."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from dialogue_server.causality.concepts import may_have_edges
from dialogue_server.causality.knowledge import (
    APPLICATION_ID,
    FORMAT,
    FULL_STRENGTH,
    MOST_NEIGHBOURS,
    RELATIONS,
    Edge,
    strongest,
)
from model_kit.errors import SetupError

_SCHEMA = f"""
    PRAGMA journal_mode = OFF;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE words (id INTEGER PRIMARY KEY, word TEXT NOT NULL UNIQUE);
    CREATE TABLE edges (
        head INTEGER, tail INTEGER,
        relation INTEGER NOT NULL CHECK (relation BETWEEN 0 AND {len(RELATIONS) - 1}),
        strength INTEGER NOT NULL CHECK (strength BETWEEN 0 AND {FULL_STRENGTH}),
        PRIMARY KEY (head, tail)
    ) WITHOUT ROWID;
"""


def write_graph(neighbours: Iterable[tuple[str, list[Edge]]], path: Path) -> int:
    """Keep each word's strongest edges between concepts, and count them.

    Each word comes once. The file appears whole, or not at all.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
            partial = Path(scratch) / path.name
            with closing(sqlite3.connect(partial)) as database:
                count = _fill(database, neighbours)
            if not count:
                raise SetupError(f"Cannot write {path}: the source has no edge between concepts.")
            partial.replace(path)
    except (OSError, sqlite3.OperationalError) as error:
        raise SetupError(f"Cannot write {path}: {error}.") from error
    return count


def _fill(database: sqlite3.Connection, neighbours: Iterable[tuple[str, list[Edge]]]) -> int:
    ids: dict[str, int] = {}
    allowed = cache(may_have_edges)

    def number(word: str) -> int:
        return ids.setdefault(word, len(ids))

    def kept(head: str, edges: list[Edge]) -> list[Edge]:
        return strongest([e for e in edges if e.tail != head and allowed(e.tail)])[:MOST_NEIGHBOURS]

    rows = (
        (number(head), number(edge.tail), edge.relation, round(edge.strength * FULL_STRENGTH))
        for head, edges in neighbours
        if allowed(head)
        for edge in kept(head, edges)
    )
    database.executescript(_SCHEMA)
    count = database.executemany("INSERT INTO edges VALUES (?, ?, ?, ?)", rows).rowcount
    database.executemany("INSERT INTO words (word, id) VALUES (?, ?)", ids.items())
    database.commit()
    database.execute("VACUUM")
    return count
