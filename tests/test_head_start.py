"""Replies begun at a pause: quicker if the turn ends there, and without trace if it does not."""

import threading

import numpy as np
import pytest
from fakes import CLAUSES, fake_engine
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from audio_affect.listener import Hearing
from audio_affect.sound import RATE, to_pcm
from dialogue_server.api.app import create_app
from dialogue_server.api.service import Service
from dialogue_server.conversation.events import Interrupt, Speaking, Text
from dialogue_server.conversation.floor import HEAD_START_SECONDS, Floor
from dialogue_server.settings import Settings


def silence(seconds):
    return to_pcm(np.zeros(int(seconds * RATE)))


@pytest.fixture
def words(speech):
    samples = speech("I am fine.")
    loud = np.flatnonzero(np.abs(samples) > 0.05)
    return silence(0.1) + to_pcm(samples[: loud[-1]])


class Talk:
    def __init__(self, store):
        self.store, self.engine = store, fake_engine(store)
        self.engine.listener.hearing = Hearing("I'm fine.", None)
        self.id = store.create("Pepper", None).id
        self.floor = Floor(self.engine, self.id)

    def head_start(self, steps=99):
        while (
            steps
            and (head_start := self.floor.head_start)
            and not (head_start.ready or self.floor.busy)
        ):
            head_start.advance()
            steps -= 1

    def finish(self):
        events = []
        while self.floor.busy:
            events += self.floor.advance()
        return events

    def history(self):
        return [(t.index, t.heard, t.reply, t.interrupted) for t in self.store.load(self.id).turns]


@pytest.fixture
def talk(store):
    return Talk(store)


def test_the_first_clause_is_ready_when_the_silence_ends(talk, words):
    talk.floor.receive(words + silence(0.4))
    talk.head_start()
    assert (talk.finish(), talk.history()) == ([], [])
    talk.floor.receive(silence(0.4))
    assert [event.type for event in talk.floor.advance()] == ["heard", "affect", "say"]
    assert talk.finish()[-1].turn.reply == " ".join(CLAUSES)
    assert len(talk.engine.agent.scripts) == 1


def test_speech_that_resumes_joins_the_same_turn(talk, words):
    talk.floor.receive(words + silence(0.35))
    talk.head_start()
    talk.engine.listener.hearing = Hearing("I'm fine. Or not.", None)
    talk.floor.receive(words)
    assert talk.floor.head_start is None
    talk.floor.receive(silence(1))
    talk.finish()
    assert [heard for _, heard, *_ in talk.history()] == ["I'm fine. Or not."]


def test_a_long_turn_is_not_heard_again_at_each_pause(talk, words):
    phrase, begun = words + silence(0.3), []
    phrases = HEAD_START_SECONDS * len(silence(1)) // len(phrase) + 2
    for _ in range(phrases):
        talk.floor.receive(phrase)
        begun.append(talk.floor.head_start is not None)
    assert (begun[0], begun[-1]) == (True, False)
    talk.floor.receive(silence(1))
    talk.finish()
    assert len(talk.history()) == 1


def test_a_head_start_with_nothing_to_say_is_not_stored(talk, words):
    talk.engine.screen.allows = lambda *_, **__: False
    talk.floor.receive(words + silence(0.4))
    talk.head_start()
    assert talk.floor.head_start.ready
    assert talk.history() == []


def test_a_late_interruption_reaches_the_history_that_is_answered(talk, words):
    talk.floor.receive(Text(text="Hello"))
    talk.finish()
    talk.floor.receive(Speaking(clause=0, state="started"))
    talk.floor.receive(words + silence(0.4))
    talk.head_start()
    talk.floor.receive(silence(0.4))
    talk.floor.receive(Interrupt())
    talk.finish()
    assert talk.engine.agent.scripts[-1].exchanges == [("Hello", "First.")]


def test_a_failed_head_start_is_tried_again_as_a_turn(talk, words):
    talk.engine.agent.before_reading = lambda said: 1 / 0
    talk.floor.receive(words + silence(0.4))
    talk.head_start()
    talk.engine.agent.before_reading = lambda said: None
    talk.floor.receive(silence(0.4))
    assert talk.finish()[-1].turn.heard == "I'm fine."


def test_a_head_start_changes_nothing_in_any_order_of_events(store, words):
    messages = {
        "words": words + silence(0.3),
        "silence": silence(0.4),
        "typing": Text(text="Hello"),
        "speaking": Speaking(clause=0, state="started"),
        "touch": Interrupt(),
    }

    @settings(max_examples=60)
    @given(st.lists(st.tuples(st.sampled_from([*messages]), st.integers(0, 4)), max_size=10))
    def check(script):
        outcomes = []
        for early in (False, True):
            talk, events = Talk(store), []
            for name, steps in script:
                events += talk.floor.receive(messages[name])
                talk.head_start(steps * early)
                events += talk.finish() if steps else []
            events += talk.finish()
            outcomes.append(([event.type for event in events], talk.history()))
        assert outcomes[0] == outcomes[1]

    check()


def test_a_stream_that_stalls_in_a_pause_keeps_no_other_turn_out(talk, words, monkeypatch):
    monkeypatch.setattr("dialogue_server.api.stream._LATE_AUDIO_SECONDS", 0)
    begun = threading.Event()
    talk.engine.agent.before_reading = lambda said: begun.set()
    route = f"/v1/sessions/{talk.id}"
    with (
        TestClient(create_app(Settings(), Service(talk.engine, None))) as client,
        client.websocket_connect(f"{route}/stream") as stream,
    ):
        stream.send_bytes(words + silence(0.4))
        assert begun.wait(30)
        assert client.post(f"{route}/turns", json={"text": "Hello"}).status_code == 200
        stream.send_bytes(silence(0.4))
        kinds = [stream.receive_json()["type"] for _ in range(7)]
    assert kinds == ["speech_started", "heard", "affect", "say", "say", "say", "turn"]
    assert [turn[:2] for turn in talk.history()] == [(1, "Hello"), (2, "I'm fine.")]
