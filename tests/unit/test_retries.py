"""Turns that are sent twice, at once, or to two servers on one database. With stand-in models."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from fakes import fake_engine, local_client
from lab import tone
from sqlalchemy import text

from dialogue_server.api.app import create_app
from dialogue_server.api.retries import take_once
from dialogue_server.api.service import Service
from dialogue_server.conversation.errors import ConflictError, OvertakenError, RefusedError
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.settings import Settings
from dialogue_server.store.database import StorageError
from dialogue_server.store.store import Store


@pytest.fixture
def one(either_store):
    return Service(fake_engine(either_store), None)


@pytest.fixture
def two(one, tmp_path, database):
    """Another server, or the first after a restart."""
    with closing(Store(tmp_path / "home", database)) as store:
        yield Service(fake_engine(store), None)


@pytest.fixture
def talk(one):
    return one.store.create("Pepper", None).id


def heard(service, talk):
    return [turn.heard for turn in service.store.load(talk).turns]


def meanwhile(service, action):
    """Do it once, when the service is half-way through its next turn."""
    actions = [action]
    service.engine.agent.before_reading = lambda _said: actions and actions.pop()()


def test_a_retry_gets_the_stored_turn_from_any_server_and_at_any_time(one, two, talk):
    def send(service, words, key, session=talk):
        client = local_client(create_app(Settings(), service))
        path = f"/v1/sessions/{session}/turns"
        return client.post(path, json={"text": words}, headers={"Idempotency-Key": key})

    first = send(one, "Yes", "a").json()
    assert send(one, "Yes", "b").json()["index"] == 2
    assert send(one, "Yes", "a").json() == send(two, "Yes", "a").json() == first
    for words, key in (("No", "a"), ("No", ""), ("No", "a b"), ("No", "a" * 256)):
        refused = send(two, words, key)
        assert (refused.status_code, "Idempotency-Key" in refused.text) == (422, True)
    assert heard(one, talk) == ["Yes", "Yes"]
    assert send(one, "No", "a", one.store.create("Nao", None).id).json()["heard"] == "No"


def test_a_key_tells_one_recording_from_another_and_a_failure_does_not_use_it_up(one, talk):
    meanwhile(one, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        take_once(one, talk, Utterance(samples=tone(1)), "a")
    first = take_once(one, talk, Utterance(samples=tone(1)), "a")
    assert take_once(one, talk, Utterance(samples=tone(1)), "a") == first
    with pytest.raises(RefusedError, match="other words or audio"):
        take_once(one, talk, Utterance(samples=tone(2)), "a")
    assert len(heard(one, talk)) == 1


@pytest.mark.parametrize("safeguard", [{"key": "a"}, {"index": 1}])
@pytest.mark.parametrize("moment", ["before its history is read", "after"])
def test_a_retry_that_overtakes_its_original_makes_one_turn(one, two, talk, safeguard, moment):
    answers = []

    def retry():
        answers.append(take_once(two, talk, Utterance("Yes"), **safeguard))

    def load(session_id, last):
        if last > 1 and not answers:
            retry()
        return Store.load(one.store, session_id, last)

    if moment == "after":
        meanwhile(one, retry)
    else:
        one.store.load = load
    assert [take_once(one, talk, Utterance("Yes"), **safeguard)] == answers
    assert heard(two, talk) == ["Yes"]


def test_turns_sent_at_once_to_two_servers_each_follow_all_that_came_before(one, two, talk):
    def send(name, service):
        service.engine.agent.before_reading = lambda _said: time.sleep(0.005)
        answers = []
        for number in range(6):
            turn = take_once(service, talk, Utterance(f"{name} {number}"))
            answers.append((turn, service.engine.agent.scripts[-1].exchanges))
        return answers

    with ThreadPoolExecutor() as pool:
        answers = [answer for each in pool.map(send, "AB", (one, two)) for answer in each]
    stored = one.store.load(talk).turns
    assert stored == sorted((turn for turn, _ in answers), key=lambda turn: turn.index)
    for turn, history in answers:
        assert history == [(earlier.heard, earlier.reply) for earlier in stored[: turn.index - 1]]


def test_a_server_that_wakes_late_changes_nothing_that_another_has_built_on(one, two, talk):
    spoken, unsent = (Reply(one.engine, talk, Utterance(words)) for words in ("One", "Two"))
    spoken.complete()
    meanwhile(one, lambda: take_once(two, talk, Utterance("Three")))
    for write in (unsent.complete, lambda: spoken.cut_short(0)):
        with pytest.raises(OvertakenError):
            write()
    turns = one.store.load(talk).turns
    assert [(turn.heard, turn.interrupted) for turn in turns] == [("One", False), ("Three", False)]


def test_a_stream_that_has_resumed_elsewhere_adds_nothing(one, two, talk):
    with one.conversation(talk):
        one.store.hold(talk)
        two.store.hold(talk)
        with pytest.raises(ConflictError, match="another server"):
            take_once(one, talk, Utterance("Stale"))
        take_once(two, talk, Utterance("There"))
    take_once(one, talk, Utterance("And back"))
    assert heard(one, talk) == ["There", "And back"]


def test_words_that_a_dead_server_left_unanswered_are_one_turn_when_said_again(one, two, talk):
    cut = Reply(one.engine, talk, Utterance("My cat is ill"))
    while not cut.turn:
        cut.step()
    cut.cut_short(0)
    assert take_once(two, talk, Utterance("My cat is ill")).index == 1


def test_a_server_that_freezes_in_a_transaction_loses_its_locks(postgresql, tmp_path):
    def freeze():
        with frozen.database.writing() as connection:
            assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "15s"
            connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 200"))
            connection.execute(text("UPDATE sessions SET mode = 'muted'"))
            other.hold(talk)

    with (
        closing(Store(tmp_path, postgresql)) as frozen,
        closing(Store(tmp_path, postgresql)) as other,
    ):
        talk = frozen.create("Pepper", None).id
        with pytest.raises(StorageError, match="nothing was stored"):
            freeze()
        assert frozen.load(talk).mode == "automatic"


def test_servers_that_start_together_share_one_setup(postgresql, tmp_path):
    with closing(Store(tmp_path, postgresql)) as store, ThreadPoolExecutor(8) as pool:
        for release in range(5):
            assert len(set(pool.map(store.register_setup, [{"release": release}] * 8))) == 1
