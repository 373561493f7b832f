"""Consent, retention and deletion, on SQLite and on PostgreSQL; and the server's log."""

import logging
import random
from datetime import UTC, datetime, timedelta

import pytest
from fakes import text_feeling
from lab import Lab, tone
from sqlalchemy import text, update

from audio_affect.sound import to_pcm
from dialogue_server.affect.estimates import Affect
from dialogue_server.agent.agent import Reading
from dialogue_server.api.logs import withhold_error_messages
from dialogue_server.conversation.errors import ConflictError, NotFoundError, UnknownSessionError
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.store.reviews import Review
from dialogue_server.store.studies import Consent
from dialogue_server.store.tables import sessions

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
    def read():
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
        traces = word.encode(), to_pcm(tone(0.01, len(word) / 50))
        before = on_disk()
        assert [trace in before for trace in traces] == [True, True]
        assert len(store.erase.participant(person)) == 2
        after = on_disk()
        assert [trace in after for trace in traces] == [False, False]


def test_sqlite_keeps_no_stray_copy_of_a_row_that_it_has_moved(store, tmp_path):
    """Its `secure_delete` misses these."""
    rng, lab = random.Random(0), Lab(store)
    sizes = dict.fromkeys((lab.begin() for _ in range(12)), 0)
    plain = lab.say(lab.begin(), "Hello").model_copy(update={"affect": Affect()})
    for session_id in rng.choices(list(sizes), k=500):
        sizes[session_id] += 1
        for index in (sizes[session_id], rng.randint(1, sizes[session_id])):
            words = {"heard": f"said-{session_id}", "reply": "x" * rng.randrange(1500)}
            store.save_turn(
                session_id, plain.model_copy(update={"index": index, **words}), None, True
            )
    for session_id in sizes:
        store.erase.session(session_id)
        kept = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        assert kept.count(f"said-{session_id}".encode()) == 0


def test_deleting_a_conversation_takes_its_words_out_of_a_later_greeting(lab, on_disk):
    person = lab.enrol(memory=True)
    first, second = lab.talk(person, "My gerbil Marmaduke died."), lab.begin(person)
    assert "Marmaduke" in lab.greet(second).reply
    turn = lab.store.load(first).turns[0]
    lab.store.erase.session(first)
    assert b"Marmaduke" not in on_disk()
    assert lab.store.load(second).turns[0].reply == "Welcome back."
    with pytest.raises(UnknownSessionError):
        lab.store.save_turn(first, turn)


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
    assert store.erase.expired() == [guest]
    assert b"aardvark" not in on_disk()
    another = lab.begin()
    assert store.erase.expired(begun_before=now + timedelta(1)) == [another]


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
