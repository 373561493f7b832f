"""Consent, retention and deletion, on SQLite and on PostgreSQL; and the server's log."""

import logging
import os
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

import pytest
from fakes import text_feeling
from lab import Lab, everything_in, files_in, stored_key, tone
from serving import wait_until
from sqlalchemy import select, text, update

from audio_affect.sound import to_pcm
from dialogue_server.agent.agent import Reading
from dialogue_server.api.logs import withhold_error_messages
from dialogue_server.causality.explanation import CausalityGraph, Explanation, Link
from dialogue_server.conversation.errors import ConflictError, NotFoundError, UnknownSessionError
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.export.bundle import export
from dialogue_server.persona.persona import Persona
from dialogue_server.store import erasure, retention
from dialogue_server.store.archive import Scope
from dialogue_server.store.backup import back_up
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.reviews import Review
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent
from dialogue_server.store.tables import memories, participants, sessions, studies, turns

_POSTGRESQL_FILES = """
SELECT pg_read_binary_file(folder || '/' || name, 0, 1 << 29, true)
FROM (SELECT 'base/' || oid AS folder FROM pg_database WHERE datname = current_database()) AS own,
     pg_ls_dir(folder) AS name
"""


@pytest.fixture
def lab(either_store):
    lab = Lab(either_store)
    lab.engine.agent.read = lambda _context, _script, said: Reading(
        said, text_feeling("sad"), (), []
    )
    return lab


@pytest.fixture
def on_disk(either_store, tmp_path, database):
    def read(settled=True):
        # Any transaction on the same PostgreSQL, such as another test's, puts the clearing off.
        if settled and database and (retrying := either_store.erase._retrying).acquire(timeout=20):
            retrying.release()
        found = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
        if database:
            with either_store.database.reading() as connection:
                connection.execute(text("ANALYZE"))
                connection.execute(text("CHECKPOINT"))
                found += filter(None, connection.scalars(text(_POSTGRESQL_FILES)))
        return b"".join(found)

    return read


def test_deleting_a_participant_leaves_none_of_their_words_or_sound(lab, on_disk):
    rng, store = random.Random(0), lab.store
    people = {word: lab.enrol(audio=True) for word in ("aardvark", "buttercup", "clementine")}
    talks = [(word, lab.begin(person)) for word, person in people.items() for _ in range(2)]
    for _ in range(30):
        word, session_id = rng.choice(talks)
        said = " ".join([word, *(f"{rng.getrandbits(20)}" for _ in range(rng.randrange(40))), word])
        index = [*Reply(lab.engine, session_id, Utterance(said))][-1].turn.index
        store.reviews.put(
            session_id, rng.randint(1, index), Review(note=said[: rng.randrange(9, 300)])
        )
    for word, session_id in talks:
        store.reviews.note(session_id, word)
        lab.say(session_id, word, tone(0.1, len(word) / 50))
    for word, person in people.items():
        keys = [stored_key(store, session_id) for whose, session_id in talks if whose == word]
        traces = *keys, to_pcm(tone(0.01, len(word) / 50))
        before = on_disk()
        assert [trace in before for trace in traces] == [True] * 3
        assert word.encode() not in before  # so those keys are the only way to them
        assert len(store.erase.participant(person)) == 2
        after = on_disk()
        assert [trace in after for trace in traces] == [False] * 3


def test_sqlite_keeps_no_stray_copy_of_a_key(store, tmp_path):
    """Its `secure_delete` misses the copies that it leaves of a row that it has moved."""
    rng, keys = random.Random(0), {}
    for step in range(400):
        session_id = store.create("Pepper", "x" * rng.randrange(900)).id
        keys[session_id] = stored_key(store, session_id)
        if step % 4 == 3:
            store.erase.session(erased := rng.choice(list(keys)))
            kept = b"".join(files_in(tmp_path).values())
            assert keys.pop(erased) not in kept
    assert all(key in kept for key in keys.values())


def test_a_deletion_leaves_the_other_conversations_where_they_lie(lab, tmp_path, database):
    def layout():
        if database:
            with lab.store.database.reading() as connection:
                return [connection.scalar(text("SELECT pg_relation_filenode('turns')"))]
        assert lab.store.database.scrub()
        file = (tmp_path / "home/empathos.sqlite3").read_bytes()
        return [file[start : start + 4096] for start in range(0, len(file), 4096)]

    rng, first = random.Random(0), lab.talk(None, "Hello")
    for _ in range(15):
        lab.talk(None, *(rng.randbytes(900).hex() for _ in range(10)))
    before = layout()
    lab.store.erase.session(first)
    changed = sum(old != new for old, new in zip_longest(before, layout()))
    assert changed <= len(before) // 10


def test_a_reader_holds_up_neither_a_deletion_nor_a_turn(lab, on_disk, monkeypatch, caplog):
    monkeypatch.setattr(erasure, "_RETRY_SECONDS", 0.05)
    doomed, other = lab.talk(None, "aardvark"), lab.talk(None, "buttercup")
    key = stored_key(lab.store, doomed)
    with lab.store.database.reading() as reader:
        assert len(reader.execute(select(turns)).all()) == 2
        assert lab.store.erase.session(doomed) == [doomed]
        assert lab.say(other, "Still here").index == 2
        wait_until(lambda: "until another program has done reading" in caplog.text)
        assert key in on_disk(settled=False)
    wait_until(lambda: key not in on_disk())


def test_a_deletion_that_a_crash_cut_short_is_finished_on_opening(
    lab, on_disk, tmp_path, database, monkeypatch
):
    def crash_at_the_seventh(self, session_id):
        if next(calls) == 7:
            raise KeyboardInterrupt
        erase(self, session_id)

    person, erase, calls = lab.enrol(audio=True), Recordings.erase, iter(range(1, 99))
    keys = [stored_key(lab.store, lab.talk(person, "Hi", samples=tone(0.1))) for _ in range(9)]
    monkeypatch.setattr(Recordings, "erase", crash_at_the_seventh)
    with pytest.raises(KeyboardInterrupt):
        lab.store.erase.participant(person)
    assert len(lab.store.archive.sessions(Scope())) == 4
    with closing(Store(tmp_path / "home", database)) as reopened:
        assert (reopened.archive.sessions(Scope()), reopened.studies.participants("pilot")) == (
            [],
            [],
        )
    left = on_disk()
    assert ([key for key in keys if key in left], list(tmp_path.rglob("*.wav"))) == ([], [])


def test_a_turn_takes_a_third_of_its_text(store, tmp_path):
    rng, lab = random.Random(0), Lab(store)
    words = [rng.randbytes(3).hex() for _ in range(30)]
    links = [Link(source=a, relation="RelatedTo", target=b) for a in words for b in words[:7]]
    why = Explanation(graphs=[CausalityGraph(clause="", causes=[], concepts={}, links=links)])
    turn = lab.say(session_id := lab.begin(), "Hello")
    for index in range(2, 101):
        store.save_turn(session_id, turn.model_copy(update={"index": index}), why, False)
    assert store.database.scrub()
    as_text = len(turn.model_dump_json()) + len(why.model_dump_json())
    assert (tmp_path / "empathos.sqlite3").stat().st_size / 100 < as_text / 3


def test_deleting_a_conversation_takes_its_words_out_of_a_later_greeting(lab, on_disk):
    person = lab.enrol(memory=True)
    first, second = lab.talk(person, "My gerbil Marmaduke died."), lab.begin(person)
    memory = lab.store.memories.add(person, "Had a gerbil, Marmaduke.", first, 1)
    assert "Marmaduke" in lab.quote(second, memory).reply
    turn, sealed_the_quotation = lab.store.load(first).turns[0], stored_key(lab.store, second)
    lab.store.erase.session(first)
    assert not any(trace in on_disk() for trace in (b"Marmaduke", sealed_the_quotation))
    assert lab.store.load(second).turns[0].reply == "Welcome back."
    with pytest.raises(UnknownSessionError):
        lab.store.save_turn(first, turn)


@pytest.mark.parametrize(
    ("database", "how"),
    [("sqlite", how) for how in ("correct", "memory", "take_part", "participant", "retention")]
    + [(kind, how) for kind in ("sqlite", "postgresql") for how in ("delete", "study")],
    indirect=["database"],
)
def test_a_memory_goes_without_trace_and_so_do_its_quotations(lab, on_disk, set_clock, how):
    store, person = lab.store, lab.enrol(memory=True)
    memory = store.memories.add(person, "Had a gerbil, Marmaduke.")
    lab.quote(talk := lab.begin(person), memory)
    lab.quote(talk, memory, author="fixed")
    traces = [stored_key(store, memory.id, memories), stored_key(store, talk)]
    traces += [stored_key(store, person, participants)] * (how in ("participant", "study"))
    traces += [stored_key(store, "pilot", studies)] * (how == "study")
    before = on_disk()
    assert ([trace in before for trace in traces], b"Marmaduke" in before) == (
        [True] * len(traces),
        False,
    )
    with store.database.writing() as connection:
        connection.execute(update(sessions).values(expires_at=None))
    set_clock(366)
    {
        "delete": lambda: store.memories.delete(person, memory.id),
        "correct": lambda: store.memories.correct(person, memory.id, "Had a hamster."),
        "participant": lambda: store.erase.participant(person),
        "study": lambda: store.erase.study("pilot"),
        "retention": lambda: store.erase.expired(trust_clock=True),
    }.get(how, lambda: store.studies.change_consent(person, {how: False}))()
    after = on_disk()
    assert not any(trace in after for trace in traces)
    assert "Marmaduke" not in str(left := everything_in(store))
    replies = [] if how in ("participant", "study") else ["Welcome back.", "[erased]"]
    assert [turn["reply"] for turn in left["turns"]] == replies


def test_a_persona_and_a_labs_code_are_sealed(lab, on_disk):
    lab.store.studies.set_persona("pilot", Persona(facts=["aardvark"]))
    lab.store.studies.set_persona("pilot", Persona(facts=["buttercup"]), "fused")
    lab.store.studies.change_details(person := lab.enrol(), {"code": "clementine"})
    talk = lab.store.create("Pepper", None, person, persona=Persona(facts=["dandelion"]))
    assert talk.persona.facts == ("dandelion", "aardvark", "buttercup")
    kept = on_disk()
    assert [word for word in (*talk.persona.facts, "clementine") if word.encode() in kept] == []


def test_deleting_a_study_spares_the_other_conversations(lab):
    inside, outside = lab.talk(lab.enrol(), "In"), lab.talk(None, "Out")
    assert lab.store.erase.study("pilot") == [inside]
    assert lab.store.load(outside).turns[0].heard == "Out"
    with pytest.raises(NotFoundError):
        lab.store.studies.participants("pilot")


def test_audio_is_kept_only_while_there_is_consent(lab, tmp_path):
    willing = lab.enrol(audio=True)
    talks = [lab.talk(who, "Hello", samples=tone(1)) for who in (willing, lab.enrol(), None)]
    assert [path.parent.name for path in tmp_path.rglob("*.wav")] == talks[:1]
    lab.store.studies.record_consent(willing, Consent(take_part=True))
    assert lab.say(talks[0], "Again", tone(1)).speech_ms == 1000
    assert list(tmp_path.rglob("*.wav")) == []


def test_nothing_is_kept_of_someone_who_has_not_agreed_or_has_withdrawn(lab):
    person = lab.enrol()
    session_id = lab.talk(person, "Hello")
    lab.store.studies.record_consent(person, Consent())
    with pytest.raises(ConflictError, match="withdrawn"):
        lab.say(session_id, "Again")
    with pytest.raises(ConflictError, match="not agreed"):
        lab.begin(person)
    assert len(lab.store.load(session_id).turns) == 1


def test_a_conversation_goes_when_its_retention_ends(lab, on_disk):
    store, now = lab.store, datetime.now(UTC)
    guest, participant = lab.talk(None, "aardvark"), lab.talk(lab.enrol(), "buttercup")
    assert [(store.load(each).expires_at - now).days for each in (guest, participant)] == [30, 365]
    assert store.erase.expired() == []
    with store.database.writing() as connection:
        connection.execute(update(sessions).where(sessions.c.id == guest).values(expires_at=now))
    key = stored_key(store, guest)
    assert store.erase.expired() == [guest]
    assert not any(trace in on_disk() for trace in (b"aardvark", key))
    another = lab.begin()
    assert store.erase.expired(older_than=timedelta(0)) == [another]


@pytest.fixture
def set_clock(monkeypatch):
    today = datetime.now(UTC)
    return lambda days: monkeypatch.setattr(retention, "now", lambda: today + timedelta(days))


def test_retention_holds_back_after_the_clock_jumps(lab, set_clock, caplog):
    guest = lab.talk(None, "Hello")
    for day in (4000, 4002, 1, 4003, 5, 11, 17, 23, 29):  # wrong twice, and put right each time
        set_clock(day)
        assert lab.store.erase.expired(older_than=timedelta(40)) == []
    assert "--trust-clock" in caplog.text
    set_clock(31)
    assert lab.store.erase.expired() == [guest]


@pytest.mark.parametrize("days", [(100, 102, 103), (100, 114)], ids=["left on", "seldom on"])
def test_retention_resumes_after_a_long_holiday(lab, set_clock, days):
    guest, erased = lab.talk(None, "Hello"), []
    for day in days:
        set_clock(day)
        erased.append(lab.store.erase.expired())
    assert erased == [[]] * (len(days) - 1) + [[guest]]


def test_a_clock_that_has_fallen_back_shortens_no_retention(lab, set_clock):
    set_clock(-20_000)
    lab.store.erase.expired()
    lab.talk(None, "Hello")
    set_clock(1)
    assert lab.store.erase.expired() == []


def test_private_files_are_their_owners_alone(tmp_path):
    def open_to_others():
        paths = [*home.iterdir(), *home.glob("*/*"), *home.rglob("*.wav"), *copies.rglob("*")]
        return [path.name for path in paths if path.stat().st_mode & 0o077]

    before = os.umask(0)
    try:
        (home := tmp_path / "home").mkdir()
        (copies := tmp_path / "copies").mkdir()
        with closing(Store(home)) as store:
            lab = Lab(store)
            lab.talk(lab.enrol(audio=True), "Hello", samples=tone(1))
            back_up(store, copies / "backup")
            export(store, Scope(), copies / "export")
            assert open_to_others() == []
        for older in (home / "empathos.sqlite3", home / "recordings"):
            older.chmod(0o755)
        with closing(Store(home)):
            assert open_to_others() == []
    finally:
        os.umask(before)


def test_a_logged_failure_gives_its_place_but_not_its_message(caplog):
    def fail(words):
        try:
            {}[words]
        except KeyError as error:
            raise ValueError(words) from error

    factory, said = logging.getLogRecordFactory(), "My gerbil died"
    withhold_error_messages()
    try:
        fail(said)
    except ValueError:
        logging.getLogger("any.library").exception("It failed")
    finally:
        logging.setLogRecordFactory(factory)
    assert "gerbil" not in caplog.text
    assert all(part in caplog.text for part in ("KeyError", "ValueError", "in fail"))
