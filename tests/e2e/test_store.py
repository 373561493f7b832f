"""The store, on SQLite and on PostgreSQL."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from ast import literal_eval
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fakes import fake_engine
from lab import Lab, everything_in, files_in, tone
from sqlalchemy import MetaData, create_engine, event, text
from sqlalchemy.engine import Engine

from audio_affect.sound import to_pcm
from dialogue_server.conversation.errors import RefusedError, UnknownTurnError
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.persona import Persona
from dialogue_server.store.archive import PAGE, Scope
from dialogue_server.store.backup import back_up, restore
from dialogue_server.store.database import Database, StorageError
from dialogue_server.store.reviews import Review
from dialogue_server.store.store import Store
from dialogue_server.store.tables import metadata
from model_kit.errors import SetupError

SECRET = "Zoë'); DROP TABLE turns; -- 😢"
TESTS = Path(__file__).parents[1]


@pytest.fixture
def store(either_store):
    return either_store


@pytest.fixture
def session(store):
    session = store.create("Nao", "A waiting room")
    session.turns.append(Reply(fake_engine(store), session.id, Utterance(SECRET)).complete())
    return session


def run_python(code, *arguments):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, (TESTS / "support", TESTS.parent)))
    }
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return literal_eval(result.stdout)


def test_a_conversation_resumes_after_a_restart(store, session, tmp_path, database):
    store.set_mode(session.id, "muted")
    with closing(Store(tmp_path / "home", database)) as reopened:
        assert reopened.load(session.id) == session.model_copy(update={"mode": "muted"})
        engine = fake_engine(reopened)
        assert Reply(engine, session.id, Utterance("And then")).complete().index == 2
    assert engine.agent.scripts[0].exchanges == [(SECRET, "First. Second. Third.")]


def test_a_turn_keeps_its_graph_when_it_is_saved_again(store, session):
    store.save_turn(session.id, session.turns[0].model_copy(update={"interrupted": True}))
    (graph,) = store.explanation(session.id, 1).graphs
    assert (graph.causes, graph.links[0].relation) == ([SECRET], "Evokes")
    for index in (0, 2, 10**30):
        with pytest.raises(UnknownTurnError):
            store.explanation(session.id, index)


def test_a_nul_is_stored_as_a_space_and_names_nothing(store):
    session = store.create("Na\0o", "a\0b")
    assert (session.robot_name, session.situation) == ("Na o", "a b")
    with pytest.raises(RefusedError, match="Unknown session"):
        store.load("\0")


def test_the_migrations_build_the_declared_schema(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_store_from_a_newer_release_is_refused_unchanged(store, session, tmp_path, database):
    with store.database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    rows = everything_in(store)
    store.close()
    files = {path: path.read_bytes() for path in (tmp_path / "home").iterdir()}
    with pytest.raises(SetupError, match="newer"):
        Store(tmp_path / "home", database)
    assert {path: path.read_bytes() for path in (tmp_path / "home").iterdir()} == files
    assert everything_in(store) == rows


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "empathos.sqlite3").write_text("notes " * 100)
    with pytest.raises(SetupError, match="not a database"):
        Store(tmp_path)


def test_a_bad_url_is_named_without_its_password(tmp_path, closed_port):
    with pytest.raises(SetupError, match="check --database") as refusal:
        Store(tmp_path, f"postgresql://lab:hunter2@127.0.0.1:{closed_port}/study")
    assert "hunter2" not in str(refusal.value)
    for url in ("study.db", "mysql://lab@127.0.0.1/study"):
        with pytest.raises(SetupError, match="postgresql://USER"):
            Store(tmp_path, url)


def assert_same_cell(stored, value):
    if isinstance(value, dict | list):
        assert json.loads(stored) == value
    else:
        assert stored == (f"{value:%Y-%m-%d %H:%M:%S.%f}" if isinstance(value, datetime) else value)


@pytest.mark.parametrize("dump", sorted((TESTS / "stores").glob("*.sql")), ids=lambda p: p.stem)
def test_every_released_format_opens_whole(dump, tmp_path, store):
    (folder := tmp_path / "old").mkdir()
    with closing(sqlite3.connect(folder / "empathos.sqlite3")) as old:
        old.executescript(dump.read_text("utf-8"))
        old.row_factory = sqlite3.Row
        names = [name for (name,) in old.execute("SELECT name FROM sqlite_master")]
        rows = {
            name: [dict(row) for row in old.execute(f"SELECT * FROM {name}")]
            for name in everything_in(store)
            if name in names
        }
    files = files_in(folder)
    restore(folder, store)  # which migrates a copy, and takes that to either database
    assert files_in(folder) == files
    with closing(Store(folder)) as in_place:
        now = everything_in(in_place)
    assert now == everything_in(store)
    sealed = {"content", "explanation", "receipt_content", "situation", "note", "data_key"}
    sealed |= {"persona", "assigned", "activity"}
    for name, old_rows in rows.items():
        for before, after in zip(old_rows, now[name], strict=True):
            if dump.stem == "format_4" and name == "turns":
                before["stored_by"] = before.pop("writer")
            for column in before.keys() - (sealed if dump.stem > "format_4" else set()):
                assert_same_cell(before[column], after[column])
    assert b"waiting room" not in b"".join(files_in(folder).values())
    assert store.erase.expired() == []
    session, graphs = store.load("stored"), store.explanation("stored", 1).graphs
    assert len(graphs) == len(session.turns[0].causes) == (dump.stem != "format_1")
    (turn,) = session.turns
    assert (session.robot_name, session.situation) == ("Nao", "A waiting room")
    assert (turn.heard, turn.reply, turn.interrupted) == ("Zoë's fine.", "First.", True)
    assert (turn.affect.voice.emotion, turn.behaviour.expression) == ("sad", "gentle")
    if dump.stem in ("format_3", "format_4"):
        assert (turn.writer, session.writer, store.studies.get("pilot").writer) == ("small",) * 3
        assert not session.outside_writer
    if dump.stem == "format_6":
        assert (session.persona.role, session.profile) == ("a companion", "children")
        assert [memory.text for memory in session.memories] == ["Likes to be called Zoë."]
        assert (session.pace.rate, store.studies.get("pilot").persona.name) == (0.7, "Rosie")
    assert Reply(fake_engine(store), "stored", Utterance("And then")).complete().index == 2


@pytest.mark.parametrize(("number", "dump"), [("4", "home_4/empathos.sql"), ("5", "format_5.sql")])
def test_an_old_store_is_migrated_on_postgresql_itself(
    postgresql, tmp_path, monkeypatch, number, dump
):
    upgrade = command.upgrade
    with monkeypatch.context() as patch:
        patch.setattr(command, "upgrade", lambda config, _head: upgrade(config, number))
        database = Database(tmp_path, postgresql)
    with closing(sqlite3.connect(tmp_path / "old.sqlite3")) as old:
        old.executescript((TESTS / "stores" / dump).read_text("utf-8"))
    source, schema = create_engine(f"sqlite:///{tmp_path / 'old.sqlite3'}"), MetaData()
    with closing(database), source.connect() as reader, database.writing() as writer:
        schema.reflect(reader)
        for table in schema.sorted_tables:
            rows = reader.execute(table.select()).mappings().all()
            if rows and table.name != "alembic_version":
                writer.execute(table.delete())
                writer.execute(table.insert(), rows)
        if number == "5":  # whose rows came with their own ids
            writer.execute(text("SELECT setval('data_keys_id_seq', 99)"))
    source.dispose()
    (tmp_path / "old.sqlite3").rename(tmp_path / "empathos.sqlite3")
    with closing(Store(tmp_path, postgresql)) as there, closing(Store(tmp_path)) as here:
        assert everything_in(there) == everything_in(here)
        assert any(turn["heard"] for turn in everything_in(there)["turns"])
        assert there.create("Nao", "Another").situation == "Another"


def test_a_home_folder_that_the_last_release_wrote_opens_whole(tmp_path):
    home = shutil.copytree(TESTS / "stores/home_4", tmp_path / "home")
    with closing(sqlite3.connect(home / "empathos.sqlite3")) as old:
        old.executescript((home / "empathos.sql").read_text("utf-8"))
    with closing(Store(home)) as store:
        person, other = store.studies.participants("pilot")
        first, unused, second, control = store.archive.each_session(Scope())
        assert [each.visit for each in (first, unused, second, control)] == [1, None, 2, 1]
        assert [key.name for key in store.keys.all()] == ["pepper"]
        (turn,) = store.archive.turns(first.id)
        assert (turn.heard, turn.review.note) == ("My gerbil Marmaduke died.", "Tearful")
        assert store.recordings.read(first.id, 1).endswith(to_pcm(tone(0.01)))
        assert store.setup(turn.setup)["release"] == "0.1.0"

        (entry,) = person.consent_history  # it is not known who gave it, nor what came before
        assert (entry.at, entry.consent, entry.given_by) == (
            person.consented_at,
            person.consent,
            None,
        )
        assert (person.consent.memory, other.consent.memory) == (True, False)
        assert [each.session for each in store.memories.undrawn(timedelta(0))] == [second.id]

        assert "Marmaduke" in store.load(second.id).turns[0].reply
        back_up(store, tmp_path / "copy")
        store.erase.session(first.id)
        assert store.load(second.id).turns[0].reply == "Welcome back."
        later = store.create("Pepper", None, person.id).id
        Reply(fake_engine(store), later, Utterance("Hello again")).complete()
        assert store.load(later).visit == 3
    with closing(Store(tmp_path / "copy")) as store:
        after = store.studies.change_consent(person.id, {"memory": False}, given_by="self")
        assert store.load(second.id).turns[0].reply == "Welcome back."
        assert [each.given_by for each in after.consent_history] == [None, "self"]


def test_the_current_format_has_its_dump(store):
    with store.database.reading() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    assert (TESTS / f"stores/format_{current}.sql").exists()


def test_pages_give_everything_once_and_in_order(store, session):
    ids = [session.id] + [store.create("Pepper", None).id for _ in range(4)]
    first = store.archive.sessions(Scope(), limit=2)
    rest = store.archive.sessions(Scope(), first[-1].cursor)
    assert [each.id for each in first + rest] == ids[::-1]
    assert [each.id for each in store.archive.each_session(Scope())] == ids
    for index in range(2, PAGE + 2):
        store.save_turn(
            session.id, session.turns[0].model_copy(update={"index": index}), None, True
        )
    store.reviews.put(session.id, 2, Review(emotion="sad"))
    turns = list(store.archive.each_turn(session.id))
    assert [turn.index for turn in turns] == [*range(1, PAGE + 2)]
    assert [turn.review for turn in turns[:3]] == [None, Review(emotion="sad"), None]
    summary = store.archive.summary(session.id)
    assert (summary.turn_count, summary.reviewed_count, summary.opening) == (PAGE + 1, 1, SECRET)
    with pytest.raises(RefusedError, match="earlier page"):
        store.archive.sessions(Scope(), "yesterday")


def test_a_backup_is_whole_and_restores_only_into_emptiness(store, tmp_path):
    lab = Lab(store)
    lab.engine.setup = store.register_setup({"release": "0"})
    store.studies.set_persona("pilot", Persona(facts=[SECRET]))
    session_id = lab.talk(person := lab.enrol(audio=True, memory=True), SECRET, samples=tone(1))
    lab.quote(lab.begin(person), store.memories.add(person, SECRET, session_id, 1))
    store.reviews.put(session_id, 1, Review(note="Shy"))
    store.reviews.log_action(session_id, "stop")
    store.keys.create("pepper", "robot")
    back_up(store, tmp_path / "backup")
    with closing(Store(tmp_path / "new")) as new:
        restore(tmp_path / "backup", new)
        assert everything_in(new) == everything_in(store)
        assert all(everything_in(new).values())
        assert new.archive.turns(session_id)[0].has_audio
    with pytest.raises(SetupError, match="records here already"):
        restore(tmp_path / "backup", store)
    with pytest.raises(SetupError, match="exists"):
        back_up(store, tmp_path / "backup")


def test_a_full_database_is_named_and_loses_nothing(tmp_path):
    def limit(connection, _record):
        connection.execute("PRAGMA max_page_count = 60")

    def talk_for_ever():
        while True:
            acknowledged.append(lab.say(session_id, "Words. " * 200))

    event.listen(Engine, "connect", limit)
    try:
        with closing(Store(tmp_path)) as full:
            lab, acknowledged = Lab(full), []
            session_id = lab.begin()
            with pytest.raises(StorageError, match="disk is full"):
                talk_for_ever()
    finally:
        event.remove(Engine, "connect", limit)
    with closing(Store(tmp_path)) as freed:
        assert freed.load(session_id).turns == acknowledged != []


_FILL_THE_DISK = """
import resource, sys
from pathlib import Path
from lab import Lab, tone
from dialogue_server.store.database import StorageError
from dialogue_server.store.store import Store

lab = Lab(Store(Path(sys.argv[1]), sys.argv[2]))
session_id, count = lab.begin(lab.enrol(audio=True)), 0
resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))
try:
    while True:
        count = lab.say(session_id, "Hello", tone(1 + count * float(sys.argv[3]))).index
except StorageError as error:
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    print([session_id, count, str(error), lab.say(session_id, "Again", tone(1)).index])
"""


def test_a_write_that_the_system_refuses_damages_nothing(store, tmp_path, database):
    growth = 4 if database else 0  # which makes the recording fail, or else SQLite's log
    session_id, count, message, after = run_python(
        _FILL_THE_DISK, tmp_path / "home", database or "", growth
    )
    assert "free space" in message
    assert after == count + 1 > 1
    turns = list(store.archive.each_turn(session_id))
    assert [(turn.heard, turn.has_audio) for turn in turns] == [("Hello", True)] * count + [
        ("Again", True)
    ]
    assert not list(tmp_path.rglob("*.partial"))


_KILL = """
import sys
from fakes import fake_engine
from benchmarks.kills import survive

print(survive(fake_engine(None, home=sys.argv[1], database=sys.argv[2]), 8, longest_life=0.1))
"""


def test_no_acknowledged_turn_is_lost_or_doubled_by_a_kill(tmp_path, database):
    counts = run_python(_KILL, tmp_path, database or "")
    assert counts["acknowledged"] >= counts["kills"]
    assert (counts["lost"], counts["doubled"], counts["gaps"]) == (0, 0, 0)
