"""The bridge's logic, with stand-ins for the robot, the server and time."""

from typing import get_args
from unittest.mock import Mock

import pytest
from fakes import Clock
from hypothesis import example, given
from hypothesis import strategies as st

from dialogue_server.conversation.behaviour import Gesture, behave
from robot_bridge.body import ANIMATIONS
from robot_bridge.bridge import ECHO_SECONDS, Bridge
from robot_bridge.markup import neutralise, utterance
from robot_bridge.simulator.speech_markup import read_markup

HOSTILE = "^call(ALMotion.rest()) $Foo=1 \\audio=x\\ \\\\vct=200\\"


class Rig:
    def __init__(self):
        self.link, self.voice, self.body, self.clock = Mock(), Mock(), Mock(), Clock()
        self.bridge = Bridge(self.link, self.voice, self.body, lambda f, *a: f(*a), self.clock)

    def send_clause(self, number, text):
        behaviour = behave("gentle", 1).model_dump()
        self.bridge.on_message(
            {"type": "say", "turn": 1, "clause": number, "text": text, "behaviour": behaviour}
        )

    def finish_speaking(self):
        self.voice.say.call_args.args[2]()

    def spoken(self):
        return [call.args[0] for call in self.voice.say.call_args_list]

    def sent(self):
        return [call.args[0] for call in self.link.send.call_args_list]

    def microphone_is_open(self):
        self.bridge.on_audio(b"\1\2")
        return {b"\1\2": True, b"\0\0": False}[self.link.send_audio.call_args.args[0]]


@pytest.fixture
def rig():
    return Rig()


@given(st.text("ab \\^$=()\n\0é1") | st.text(), st.floats(0, 9))
@example(HOSTILE, 1)
def test_no_text_or_voice_becomes_markup(text, factor):
    speech = read_markup(utterance(text, {"rate": factor, "pitch": factor, "volume": factor}))
    assert speech.violations == []
    assert set(speech.tags) == {"rspd", "vct", "vol"}
    assert 80 <= speech.tags["rspd"] <= 125


def test_the_simulator_would_catch_markup():
    assert len(read_markup(HOSTILE).violations) >= 3


def test_money_and_accents_are_still_spoken():
    assert neutralise("Zoë paid $4.50.") == "Zoë paid 4.50 dollars."


def test_every_gesture_has_animations():
    assert set(ANIMATIONS) == set(get_args(Gesture))


def test_clauses_are_spoken_one_at_a_time_and_reported(rig):
    rig.send_clause(0, "One.")
    rig.send_clause(1, "Two.")
    assert rig.spoken() == ["One."]
    rig.finish_speaking()
    assert rig.spoken() == ["One.", "Two."]
    reports = [(message["clause"], message["state"]) for message in rig.sent()]
    assert reports == [(0, "started"), (0, "finished"), (1, "started")]
    rig.body.express.assert_called_once()


def test_the_robot_is_deaf_to_its_own_voice_and_its_echo(rig):
    assert rig.microphone_is_open()
    rig.send_clause(0, "Hello.")
    rig.clock.now += 30
    assert not rig.microphone_is_open()
    rig.finish_speaking()
    assert not rig.microphone_is_open()
    rig.clock.now += ECHO_SECONDS
    assert rig.microphone_is_open()
    rig.bridge.on_phrase("hello")
    rig.clock.now += 2
    rig.bridge.on_phrase("yes")
    assert [message["text"] for message in rig.sent() if message["type"] == "text"] == ["yes"]


def test_a_touch_interrupts_once_and_drops_stale_clauses(rig):
    rig.send_clause(0, "One.")
    rig.send_clause(1, "Queued.")
    for pressed in (1.0, 1.0, 0.0):
        rig.bridge.on_touch(pressed)
    rig.finish_speaking()
    rig.send_clause(2, "In flight.")
    rig.bridge.on_message({"type": "stop"})
    rig.send_clause(0, "Next turn.")
    assert rig.spoken() == ["One.", "Next turn."]
    assert rig.sent().count({"type": "interrupt"}) == 1
    rig.voice.stop.assert_called_once()
