"""Lists, export and deletion with many stored turns.

`python -m benchmarks.large_store HOME [POSTGRESQL_URL]`. HOME's turns, as from `empathos study
simulate`, are copied into stores of 10,000 and 100,000, twenty to a conversation.
"""

import itertools
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from sqlalchemy import insert, select

from dialogue_server.store.archive import Scope
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent, Design, terms_of
from dialogue_server.store.tables import sessions, turns

_TURNS_EACH, _PARTICIPANTS = 20, 200


def grow(store: Store, samples: Iterator[dict[str, Any]], count: int) -> None:
    people = itertools.cycle(person.id for person in store.studies.participants("large"))
    with store.database.writing() as connection:
        for _ in range(count // _TURNS_EACH):
            now, session_id = datetime.now(UTC), uuid.uuid4().hex
            heading = {"id": session_id, "created_at": now, "robot_name": "Pepper"}
            terms = terms_of(connection, next(people), None)
            connection.execute(insert(sessions).values(heading | terms))
            own = {"session_id": session_id, "setup": None}
            rows = [
                next(samples) | own | {"index": n, "created_at": now + timedelta(seconds=9 * n)}
                for n in range(1, _TURNS_EACH + 1)
            ]
            connection.execute(insert(turns), rows)


def milliseconds(work: Callable[[], object], times: int = 21) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - start)

    return round(median(once() for _ in range(times)), 1)


def time_lists(store: Store) -> None:
    archive, study = store.archive, Scope(study="large")
    deep = archive.sessions(study, limit=51, newest_first=False)[-1]
    works: dict[str, Callable[[], object]] = {
        "first page of 50": partial(archive.sessions, Scope(), None, 50),
        "last page of a study": partial(archive.sessions, study, deep.cursor, 50),
        "a participant's": partial(archive.sessions, Scope(participant=deep.participant), None, 50),
        "a conversation's turns": partial(archive.turns, deep.id),
        "alerts": store.reviews.alerts,
    }
    print("  ms:", {name: milliseconds(work) for name, work in works.items()}, flush=True)


def time_export(home: Path, database: str, out: Path) -> None:
    flags = ["--study", "large", "--home", str(home), "--database", database, "--out", str(out)]
    process = psutil.Popen([sys.executable, "-m", "empathos", "export", *flags])
    peak, seconds = 0, 0.0
    while process.poll() is None:
        peak, seconds = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    print(f"  export: {seconds:.0f} s of CPU, at most {peak / 1e6:.0f} MB", flush=True)


def main(source: str, database: str = "") -> None:
    with closing(Store(Path(source))) as small, small.database.reading() as connection:
        samples = itertools.cycle(
            [dict(row) for row in connection.execute(select(turns)).mappings()]
        )
    with TemporaryDirectory() as folder, closing(Store(Path(folder), database)) as store:
        store.studies.create(
            Design.model_validate({"name": "large", "conditions": ["fused", "neutral"]})
        )
        for _ in range(_PARTICIPANTS):
            last = store.studies.enrol("large", Consent(take_part=True))
        for before, size in itertools.pairwise((0, 10_000, 100_000)):
            grow(store, samples, size - before)
            print(f"{size:,} turns", flush=True)
            time_lists(store)
            time_export(Path(folder), database, Path(folder, f"export-{size}"))
        print(
            "deleting a participant, ms:",
            milliseconds(partial(store.erase.participant, last.id), 1),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
