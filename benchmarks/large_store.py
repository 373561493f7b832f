"""Lists, export and deletion with many stored turns.

`python -m benchmarks.large_store HOME [--database URL] [--no-export] [--keep FOLDER]`. HOME's
turns, as from `empathos study simulate`, are copied into stores of 10,000 and 100,000: twenty
turns and a memory to a conversation, and five conversations to a participant. Stores on SQLite
that are kept in FOLDER are only topped up by the next run.
"""

import itertools
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
import typer
from sqlalchemy import func, insert, select, text

from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.records import Turn
from dialogue_server.store.archive import Scope
from dialogue_server.store.contents import turn_values
from dialogue_server.store.database import FILE_NAME
from dialogue_server.store.encryption import Cipher
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent, Design
from dialogue_server.store.tables import turns

_TURNS_EACH, _SESSIONS_EACH, _DELETIONS = 20, 5, 9
_SEALED = ("content", "explanation")
_BETWEEN_TURNS = 0.02  # seconds, for the other robot

Sample = tuple[Turn, Explanation]


def grow(store: Store, samples: list[Sample], count: int) -> None:
    once = Cipher()  # so that each sample is compressed only once
    sealed = itertools.cycle(
        [
            turn_values(turn, once) | {"explanation": once.seal(why.model_dump())}
            for turn, why in samples
        ]
    )
    for _ in range(count // (_TURNS_EACH * _SESSIONS_EACH)):
        person = store.studies.enrol("large", Consent(take_part=True, memory=True))
        for visit in range(_SESSIONS_EACH):
            session_id, now = store.create("Pepper", None, person.id).id, datetime.now(UTC)
            with store.database.writing(durable=False) as connection:
                _, key = store.keyring.session(connection, session_id)
                rows = [
                    row
                    | {name: key.encrypt(once.decrypt(row[name])) for name in _SEALED}
                    | {"session_id": session_id, "index": n, "setup": None}
                    | {"condition": person.condition}
                    | {"created_at": now + timedelta(seconds=9 * n)}
                    for n, row in zip(range(1, _TURNS_EACH + 1), sealed, strict=False)
                ]
                connection.execute(insert(turns), rows)
            store.memories.add(person.id, f"Spoke of something at visit {visit}.", session_id, 1)


def milliseconds(work: Callable[[], object], times: int = 21) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - start)

    return round(median(once() for _ in range(times)), 1)


def size_of(store: Store) -> int:
    store.database.scrub()
    if store.database.is_sqlite:
        return (store.home / FILE_NAME).stat().st_size
    with store.database.reading() as connection:
        return int(connection.scalar(text("SELECT pg_database_size(current_database())")))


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


def time_deletion(store: Store, sample: Sample) -> None:
    """While another robot loads its history and stores a turn, over and over."""
    session_id, done = store.create("Pepper", None).id, threading.Event()
    turn, why = sample

    def take_turn(index: int) -> None:
        store.load(session_id, 30)
        store.save_turn(session_id, turn.model_copy(update={"index": index}), why)

    def talk() -> list[tuple[float, float]]:
        spans = []
        for index in itertools.count(1):
            start = time.perf_counter()
            take_turn(index)
            spans.append((start, time.perf_counter()))
            if done.wait(_BETWEEN_TURNS):
                break
        return spans

    people, deletions, cpu = store.studies.participants("large"), [], []
    with ThreadPoolExecutor(1) as beside:
        talking = beside.submit(talk)
        try:
            for person in people[:: max(len(people) // _DELETIONS, 1)][:_DELETIONS]:
                time.sleep(0.5)
                start, used = time.perf_counter(), time.thread_time()
                store.erase.participant(person.id)
                deletions.append((start, time.perf_counter()))
                cpu.append(1000 * (time.thread_time() - used))
        finally:
            done.set()
    store.erase.session(session_id)
    waits: dict[bool, list[float]] = {False: [], True: []}
    for start, end in talking.result():
        waits[any(start < b and a < end for a, b in deletions)].append(1000 * (end - start))
    took = median(1000 * (end - start) for start, end in deletions)
    print(f"  deleting a participant: {took:.0f} ms, with {median(cpu):.0f} ms of CPU")
    for meanwhile, times in waits.items():
        when = "meanwhile" if meanwhile else "otherwise"
        spread = (
            times and f"{median(times):.0f} ms, at most {max(times):.0f}, in {len(times)} turns"
        )
        print(f"  another robot waits {when}: {spread or 'it took no turn'}")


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


def main(
    home: Path,
    database: str = "",
    export: bool = True,
    largest: int = 100_000,
    keep: Path | None = None,
) -> None:
    with closing(Store(home)) as small:
        samples = [
            (turn, small.explanation(session.id, turn.index))
            for session in small.archive.each_session(Scope())
            for turn in small.load(session.id).turns
        ]
    for size in (largest // 10, largest):
        with TemporaryDirectory() as scratch:
            folder = (keep or Path(scratch)) / str(size)
            with closing(Store(folder, database)) as store:
                if not store.studies.all():
                    design = {"name": "large", "conditions": ["fused", "neutral"]}
                    store.studies.create(Design.model_validate(design))
                with store.database.reading() as connection:
                    stored = connection.execute(
                        select(func.count()).select_from(turns)
                    ).scalar_one()
                grow(store, samples, size - stored + 99)
                print(f"{size:,} turns, {size_of(store) / size / 1000:.1f} kB each", flush=True)
                time_lists(store)
                if export:
                    time_export(folder, database, Path(scratch, "export"))
                time_deletion(store, samples[0])


if __name__ == "__main__":
    typer.run(main)
