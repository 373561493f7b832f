"""A deletion on SQLite leaves no byte in its files: not a pseudonym, an id or a time."""

import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from lab import Lab, everything_in, files_in
from serving import wait_until
from sqlalchemy import insert, update

from dialogue_server.store import database, slack
from dialogue_server.store.database import FILE_NAME
from dialogue_server.store.store import Store
from dialogue_server.store.tables import participants, sessions

_BEGAN = datetime(2026, 1, 1, tzinfo=UTC)


def crowd(store):
    """What the first few of them left in the clear. Rows that grow make SQLite move them about."""
    rng, traces, talks = random.Random(1), {}, []
    Lab(store)

    def moment(person):
        at = _BEGAN + timedelta(microseconds=rng.getrandbits(44))
        traces[person].append(f"{at:%Y-%m-%d %H:%M:%S.%f}")
        return at

    with store.database.writing() as connection:
        for _ in range(20):
            person = f"P-{rng.getrandbits(28):07X}"
            traces[person] = [person]
            row = {"id": person, "study": "pilot", "condition": "fused", "simulated": False}
            row |= {"consent": {}, "created_at": moment(person), "consented_at": moment(person)}
            connection.execute(insert(participants), row)
        for person in rng.choices(list(traces), k=400):
            talks.append(talk := rng.randbytes(16).hex())
            traces[person].append(talk)
            row = {"id": talk, "study": "pilot", "participant": person, "robot_name": "Pepper"}
            row |= {"created_at": moment(person), "expires_at": moment(person)}
            connection.execute(insert(sessions), row | {"situation": "x" * rng.randrange(600)})
        for talk in rng.choices(talks, k=400):
            note = {"note": "y" * rng.randrange(600)}
            connection.execute(update(sessions).where(sessions.c.id == talk), note)
    return dict(list(traces.items())[:7])


def found(traces, folder):
    kept = b"".join(files_in(folder).values())
    return [trace for trace in traces if trace.encode() in kept]


def is_sound(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as file:
        return file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("checkpointed", [False, True])
def test_no_pseudonym_id_or_time_outlasts_a_deletion(store, tmp_path, monkeypatch, checkpointed):
    if checkpointed:
        monkeypatch.setattr(database, "_LONGEST_LOG", 400_000)
    traces = crowd(store)
    assert ((tmp_path / f"{FILE_NAME}-wal").stat().st_size == 0) == checkpointed
    for person, theirs in traces.items():
        assert found(theirs[:3], tmp_path) == theirs[:3]
        store.erase.participant(person)
        assert found(theirs, tmp_path) == []
    assert is_sound(tmp_path)


def test_copies_that_another_programs_checkpoint_left_go_too(store, tmp_path):
    """As from an earlier release, or after someone has looked in with SQLite's own shell."""

    def copies():
        kept = (tmp_path / FILE_NAME).read_bytes()
        return {kept.count(talk.encode()) for theirs in traces.values() for talk in theirs[3::3]}

    traces = crowd(store)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    in_use, *more = sorted(copies())
    store.erase.session(store.create("Pepper", None).id)
    assert (bool(more), copies()) == (True, {in_use})


def test_a_crash_before_the_pages_are_zeroed_is_made_good(store, tmp_path, monkeypatch):
    def crash(*_arguments):
        raise KeyboardInterrupt

    traces = crowd(store)
    with monkeypatch.context() as patch:
        patch.setattr(slack.DatabaseFile, "zero_slack", crash)
        for person in traces:  # each of which begins the log afresh
            with pytest.raises(KeyboardInterrupt):
                store.erase.participant(person)
    theirs = [trace for each in traces.values() for trace in each]
    assert found(theirs, tmp_path)
    with closing(Store(tmp_path)) as reopened:
        assert found(theirs, tmp_path) == []
        assert len(reopened.studies.participants("pilot")) == 20 - len(traces)


def test_a_deletion_reads_only_the_pages_that_have_changed(tmp_path, monkeypatch):
    with closing(Store(tmp_path)) as store:
        lab, rng = Lab(store), random.Random(0)
        doomed = lab.talk(None, "Hello")
        turn = lab.say(other := lab.begin(), "Hello")
        for index in range(2, 22):
            long = {"index": index, "heard": rng.randbytes(100_000).hex()}
            store.save_turn(other, turn.model_copy(update=long))
    read, real = [], slack._used_slack
    monkeypatch.setattr(slack, "_used_slack", lambda page: read.append(page) or real(page))
    with closing(Store(tmp_path)) as reopened:
        reopened.erase.session(doomed)
    assert 0 < sum(map(len, read)) < (tmp_path / FILE_NAME).stat().st_size / 10


def test_turns_that_are_stored_during_deletions_are_all_kept(store, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_LONGEST_LOG", 100_000)
    lab = Lab(store)
    people = [lab.enrol() for _ in range(8)]
    theirs = [*people, *(lab.talk(person, "Hello") for person in people)]
    with ThreadPoolExecutor(2) as robots:
        talks = [robots.submit(lab.talk, None, *["Hello"] * 8) for _ in range(2)]
        for person in people:
            store.erase.participant(person)
    assert [len(store.load(talk.result()).turns) for talk in talks] == [8, 8]
    wait_until(store.erase.clear_traces)
    assert (found(theirs, tmp_path), is_sound(tmp_path)) == ([], True)


def test_sqlites_locks_outlast_the_zeroing_and_a_second_store(store, tmp_path):
    """Without them, the next program to close the database would delete the log that is in use."""
    lab = Lab(store)
    with closing(Store(tmp_path)) as second:
        second.erase.session(lab.talk(None, "Hello"))
    store.erase.session(lab.talk(None, "Hello"))
    look = "import sqlite3, sys; (c := sqlite3.connect(sys.argv[1])).execute('SELECT * FROM keys')"
    subprocess.run([sys.executable, "-c", f"{look}; c.close()", tmp_path / FILE_NAME], check=True)
    assert (tmp_path / f"{FILE_NAME}-wal").exists()


def test_a_file_with_pointer_maps_is_left_as_it_is(tmp_path, caplog):
    with closing(Store(tmp_path)) as store:
        lab = Lab(store)
        lab.talk(None, "Hello")
        rows = everything_in(store)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
        other.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
    with closing(Store(tmp_path)) as store:
        assert (everything_in(store), is_sound(tmp_path)) == (rows, True)
    assert "auto_vacuum" in caplog.text
