import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fakes import fake_engine
from sqlalchemy import create_engine

from dialogue_server.conversation.errors import UnknownSessionError, UnknownTurnError
from dialogue_server.conversation.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.store.store import Store
from dialogue_server.store.tables import metadata
from model_kit.errors import SetupError

SECRET = "Zoë'); DROP TABLE turns; -- 😢"


@pytest.fixture
def session(store):
    session = store.create("Nao", "A waiting room")
    session.turns.append(Reply(fake_engine(store), session.id, Utterance(SECRET)).complete())
    return session


def test_a_conversation_survives_a_restart(session, tmp_path):
    with closing(Store(tmp_path)) as reopened:
        assert reopened.load(session.id) == session
    assert session.turns[0].heard == SECRET


def test_a_turn_keeps_its_graph_when_it_is_saved_again(store, session):
    store.save_turn(session.id, session.turns[0].model_copy(update={"interrupted": True}))
    (graph,) = store.explanation(session.id, 1).graphs
    assert (graph.causes, graph.links[0].relation) == ([SECRET], "Evokes")
    for index in (0, 2, 10**30):
        with pytest.raises(UnknownTurnError):
            store.explanation(session.id, index)


def test_deleting_leaves_no_words_in_the_file(store, session, tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    assert SECRET.encode() in on_disk()
    store.delete(session.id)
    assert SECRET.encode() not in on_disk()
    with pytest.raises(UnknownSessionError):
        store.save_turn(session.id, session.turns[0])


def test_the_migrations_build_the_declared_schema(store, tmp_path):
    with create_engine(f"sqlite:///{tmp_path}/empathos.sqlite3").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_store_from_a_newer_release_is_refused_unchanged(session, tmp_path):
    path = tmp_path / "empathos.sqlite3"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    before = path.read_bytes()
    with pytest.raises(SetupError, match="newer"):
        Store(tmp_path)
    assert path.read_bytes() == before


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "empathos.sqlite3").write_text("notes " * 100)
    with pytest.raises(SetupError, match="not a database"):
        Store(tmp_path)


@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("stores").glob("*.sql")))
def test_every_released_format_opens_whole(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "empathos.sqlite3")) as database:
        database.executescript(dump.read_text("utf-8"))
    with closing(Store(tmp_path)) as store:
        session = store.load("stored")
        graphs = store.explanation("stored", 1).graphs
    assert len(graphs) == len(session.turns[0].causes) == (dump.stem != "format_1")
    (turn,) = session.turns
    assert (session.robot_name, session.situation) == ("Nao", "A waiting room")
    assert (turn.heard, turn.reply, turn.interrupted) == ("Zoë's fine.", "First.", True)
    assert (turn.affect.voice.emotion, turn.behaviour.expression) == ("sad", "gentle")
